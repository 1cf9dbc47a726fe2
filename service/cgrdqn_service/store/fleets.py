"""Fleets: their specs, conditions and overrides."""

import asyncio
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel

from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.faults import FAULT_WORDS, FaultKind
from cgrdqn.protocol.fleets import FleetSpec, Traffic, WeatherReport
from cgrdqn.protocol.overrides import Override
from cgrdqn.protocol.reports import Report
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.fleet import Definition, Drone, Fleet, Health, Overrides, StoredOverrides
from cgrdqn_service.store import scripts
from cgrdqn_service.store.archiving.handover import Handover
from cgrdqn_service.store.archiving.outbox import outbox_keys
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import MAX_FLEETS, StorePart
from cgrdqn_service.store.keys import FLEETS_KEY, Keys
from cgrdqn_service.store.records import Memory
from cgrdqn_service.store.scripts import Read

FIELDS = (
    "spec",
    "weather",
    "traffic",
    "committed",
    "claimed",
    "overrides",
    "health",
    "kept_from",
    "perceived",
    "flows",
    "legs",
    "wind",
    "temperature",
    "late_slots",
)
_definition = lru_cache(maxsize=MAX_FLEETS)(Definition)
_overrides = lru_cache(maxsize=64)(Overrides)


class WholeFleet(NamedTuple):
    """A fleet with its drones, in order of id, and the last decision's memory, all at one instant."""

    fleet: Fleet
    drones: list[Drone]
    memory: Memory
    flags: dict[str, list[FaultKind]]
    """The flags in force, by id. An id that has never reported may have some."""


class Vitals(NamedTuple):
    health: Health
    late_slots: int
    slots_behind: int
    """Slots that have begun with no schedule since the last commit."""
    is_scheduled: bool
    """Whether the running slot has a schedule."""


class FleetStore(StorePart):
    async def ids(self) -> list[str]:
        async with self._connection.open() as redis:
            return sorted(name.decode() for name in await redis.smembers(FLEETS_KEY))

    async def put(self, fleet: str, spec: FleetSpec, entry: AuditEntry) -> bool:
        """Create the fleet or replace its spec. Return whether its retention became shorter."""
        await self._connection.check_commands()
        keys, definition = Keys(fleet), Definition(spec.model_dump_json().encode())
        values = (definition.text, definition.revision, spec.slot_ms, int(spec.stepped), spec.retention_slots)
        touched = [keys.fleet, keys.hold, keys.audit, FLEETS_KEY]
        start_ms = round(spec.starts_at.timestamp() * 1000) if spec.starts_at else ""
        put = await self._connection.run(
            scripts.PUT_FLEET, touched, *values, stored(entry), fleet, MAX_FLEETS, start_ms
        )
        log_entry(entry, fleet)
        return put.is_retention_shorter

    async def amend(self, fleet: Fleet, spec: FleetSpec, entry: AuditEntry) -> bool:
        """Replace the spec by one with the same timing and retention. Return False if `fleet` is stale."""
        keys, after = Keys(fleet.id), Definition(spec.model_dump_json().encode())
        values = (fleet.definition.revision, after.text, after.revision, stored(entry))
        (verdict,) = await self._connection.run(scripts.AMEND_FLEET, [keys.fleet, keys.audit], *values)
        if verdict == "ok":
            log_entry(entry, fleet.id)
        return verdict == "ok"

    async def delete(self, fleet: str, entry: AuditEntry) -> None:
        keys, cursor = Keys(fleet), None
        await self._connection.run(scripts.CLOSE_FLEET, [keys.fleet, keys.hold, keys.audit], stored(entry))
        log_entry(entry, fleet)
        handover = Handover(self._connection)
        await handover.hours(fleet)
        await handover.flows(fleet)
        lasting = {keys.fleet, keys.hold, keys.audit, keys.outbox, keys.deletions}
        while cursor != 0:
            async with self._connection.open() as redis:
                cursor, found = await redis.scan(cursor or 0, keys.prefix + "*", count=1_000)
                if doomed := {key.decode() for key in found} - lasting:
                    await redis.unlink(*doomed)
        await self._connection.run(scripts.FORGET_FLEET, [*outbox_keys(fleet), FLEETS_KEY], fleet)

    async def set_weather(self, fleet: str, weather: WeatherReport) -> None:
        """Replace the weather. A wind or temperature that it lacks, or has an older one of, stays."""
        gives = {"wind": weather.has_wind, "temperature": weather.temperature_c is not None}
        observed_ms = round(weather.observed_at.timestamp() * 1000) if weather.observed_at else 0
        values = (weather.model_dump_json(), observed_ms, *(field for field in gives if gives[field]))
        await self._connection.run(scripts.SET_WEATHER, [Keys(fleet).fleet], *map(str, values))

    async def set_traffic(self, fleet: str, traffic: Traffic) -> None:
        await self._set(fleet, "traffic", traffic)

    async def set_overrides(self, fleet: Fleet, overrides: list[Override], entry: AuditEntry) -> bool:
        """Replace the overrides. Return False if they or the open slot changed since `fleet` was read."""
        keys, after = Keys(fleet.id), StoredOverrides(overrides=overrides).model_dump_json()
        (verdict,) = await self._connection.run(
            scripts.SET_OVERRIDES,
            [keys.fleet, keys.audit],
            fleet.overrides.text,
            after,
            fleet.open_slot,
            stored(entry),
        )
        if verdict == "ok":
            log_entry(entry, fleet.id)
        return verdict == "ok"

    async def get(self, fleet: str) -> Fleet:
        return _fleet(fleet, await self._connection.run(scripts.READ_FLEET, [Keys(fleet).fleet], *FIELDS))

    async def get_whole(self, fleet: str) -> WholeFleet:
        keys = Keys(fleet)
        read = await self._connection.run(scripts.READ_FLEET, [keys.fleet, *keys.by_drone], *FIELDS, "memory")
        return await asyncio.to_thread(whole_fleet, fleet, read, stored_memory(read))

    async def drone_count(self, fleet: str) -> int:
        async with self._connection.open() as redis:
            return int(await redis.hlen(Keys(fleet).reports))

    async def has_drone(self, fleet: str, drone: str) -> bool:
        async with self._connection.open() as redis:
            return bool(await redis.hexists(Keys(fleet).reports, drone))

    async def vitals(self) -> dict[str, Vitals]:
        """Return the vitals of each fleet that follows the clock and has had a schedule."""
        fleets = await self.ids()
        # First, so that a slot committed meanwhile is not taken for a missed one.
        now_ms = int((await self._connection.now()).timestamp() * 1000)
        async with self._connection.open() as redis, redis.pipeline(transaction=False) as batch:
            for fleet in fleets:
                batch.hmget(Keys(fleet).fleet, "health", "late_slots", "committed", "slot_ms", "stepped_slot")
            rows = await batch.execute()
        vitals = {}
        for fleet, (health, late, committed, slot_ms, stepped) in zip(fleets, rows, strict=True):
            if health and stepped is None:
                behind = now_ms // int(slot_ms) - int(committed)
                vitals[fleet] = Vitals(
                    Health.model_validate_json(health), int(late or 0), max(0, behind), -2 <= behind <= 0
                )
        return vitals

    async def _set(self, fleet: str, field: str, value: BaseModel) -> None:
        await self._connection.run(scripts.SET_FIELD, [Keys(fleet).fleet], field, value.model_dump_json())


def _fleet(name: str, read: Read) -> Fleet:
    spec, weather, traffic, committed, claimed, overrides, health, kept_from, fusion, flows, legs, *rest = (
        read.fields
    )
    wind, temperature = (
        WeatherReport.model_validate_json(t.split(b" ", 1)[1]) if t else None for t in rest[:2]
    )
    definition = _definition(spec)
    return Fleet(
        id=name,
        definition=definition,
        clock=SlotClock(read.now_ms, read.epoch_ms, definition.spec.slot_ms),
        reported_weather=WeatherReport.model_validate_json(weather or "{}"),
        flow_vph=Traffic.model_validate_json(traffic).flow_vph if traffic else {},
        committed_slot=int(committed or -1),
        claimed_slot=int(claimed or -1),
        kept_from_slot=int(kept_from or 0),
        fusion_text=fusion or b"{}",
        flows_text=flows or b"{}",
        legs_text=legs or b"{}",
        wind_report=wind,
        temperature_report=temperature,
        late_slots=int(rest[2] or 0),
        overrides=_overrides(overrides or b""),
        health=Health.model_validate_json(health or "{}"),
    )


def stored_spec(read: Read) -> FleetSpec:
    return _definition(read.fields[0]).spec


def stored_memory(read: Read) -> Memory:
    return Memory.model_validate_json(read.fields[-1] or "{}")


def whole_fleet(name: str, read: Read, memory: Memory) -> WholeFleet:
    """Parse a read of `FIELDS` and `Keys.by_drone`. It is slow, so do it off the event loop."""
    reports, uplinks, backlog, flags = read.hashes
    drones = [
        _drone(drone, reports[drone], uplinks[drone], int(backlog.get(drone, 0))) for drone in sorted(reports)
    ]
    return WholeFleet(_fleet(name, read), drones, memory, _flags(flags, read.now_ms))


def _flags(stored: dict[bytes, bytes], now_ms: int) -> dict[str, list[FaultKind]]:
    """Return the flags that have not lapsed, without any kind that only a later release knows."""
    flags: dict[str, list[FaultKind]] = {}
    for field in sorted(field for field, until_ms in stored.items() if int(until_ms) > now_ms):
        drone, _, kind = field.decode().rpartition(":")
        if kind in FAULT_WORDS:
            flags.setdefault(drone, []).append(kind)
    return flags


def _drone(name: bytes, report: bytes, uplink: bytes, backlog: int) -> Drone:
    slot, text = report.split(b" ", 3)[2], report[report.index(b"{") :]
    _, highest, base, arrived, *upload_slots = map(int, uplink.split()[:6])
    return Drone(
        name.decode(),
        Report.model_validate_json(text),
        int(slot),
        base + highest,
        arrived,
        backlog,
        *upload_slots,
    )
