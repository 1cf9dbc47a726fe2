"""Fleets: their specs, conditions and commits."""

import zlib
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from cgrdqn.errors import ConflictError
from cgrdqn.model.settings import Weather
from cgrdqn.wire import FleetSpec, Report, Traffic
from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import FLEETS_KEY, Keys
from cgrdqn_service.store.records import Definition, Drone, Fleet, Memory, SlotClock, SlotSchedule

MAX_FLEETS = 1_000
_FIELDS = ("spec", "weather", "traffic", "committed")
_definition = lru_cache(maxsize=MAX_FLEETS)(Definition)


class FleetStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def ids(self) -> list[str]:
        async with self._connection.open() as redis:
            return sorted(name.decode() for name in await redis.smembers(FLEETS_KEY))

    async def put(self, fleet: str, spec: FleetSpec) -> None:
        async with self._connection.open() as redis:
            if await redis.scard(FLEETS_KEY) >= MAX_FLEETS and not await redis.sismember(FLEETS_KEY, fleet):
                raise ConflictError(f"there are already {MAX_FLEETS:,} fleets, the limit. DELETE one first")
            await redis.sadd(FLEETS_KEY, fleet)  # First, so that a fleet that exists is always scheduled.
        keys, definition = Keys(fleet), Definition(spec.model_dump_json().encode())
        retention_slots = spec.retention_s * 1000 // spec.slot_ms
        values = (definition.text, definition.revision, spec.slot_ms, int(spec.stepped), retention_slots)
        await self._connection.run("put", [keys.fleet, keys.hold], *values)
        async with self._connection.open() as redis:
            await redis.sadd(FLEETS_KEY, fleet)  # Again, in case a DELETE ended in between.

    async def delete(self, fleet: str) -> None:
        keys = Keys(fleet)
        await self._connection.run("close", [keys.fleet, keys.hold])
        async with self._connection.open() as redis:
            found = {key.decode() async for key in redis.scan_iter(keys.prefix + "*", count=1_000)}
            if doomed := found - {keys.fleet, keys.hold}:
                await redis.unlink(*doomed)
            async with redis.pipeline() as together:
                await together.srem(FLEETS_KEY, fleet).unlink(keys.fleet).execute()

    async def set_weather(self, fleet: str, weather: Weather) -> None:
        await self._set(fleet, "weather", weather)

    async def set_traffic(self, fleet: str, traffic: Traffic) -> None:
        await self._set(fleet, "traffic", traffic)

    async def get(self, fleet: str) -> Fleet:
        _, reply = await self._connection.run("read", [Keys(fleet).fleet], *_FIELDS)
        return _fleet(fleet, *reply)

    async def get_whole(self, fleet: str) -> tuple[Fleet, list[Drone], Memory]:
        """The fleet with its drones, in order of id, and the last decision's memory, all at one instant."""
        keys = Keys(fleet)
        _, reply = await self._connection.run(
            "read", [keys.fleet, keys.reports, keys.uplinks], *_FIELDS, "memory"
        )
        now_ms, epoch_ms, (*fields, memory), *hashes = reply
        reports, uplinks = (dict(zip(flat[::2], flat[1::2], strict=True)) for flat in hashes)
        drones = [_drone(name, reports[name], uplinks[name]) for name in sorted(reports)]
        return _fleet(fleet, now_ms, epoch_ms, fields), drones, Memory.model_validate_json(memory or "{}")

    async def commit(self, fleet: Fleet, schedule: SlotSchedule, memory: Memory) -> str:
        """Returns ok, or why not: taken by another replica, late, stale spec, or held after a restart."""
        keys = Keys(fleet.id)
        verdict, _ = await self._connection.run(
            "commit",
            [keys.fleet, keys.hold, keys.schedules, keys.leases(schedule.slot)],
            schedule.slot,
            fleet.definition.revision,
            zlib.compress(schedule.model_dump_json().encode(), level=1),
            memory.model_dump_json(),
            *(word for c in schedule.commands for word in (c.drone, f"{c.level} {c.reason}")),
        )
        return verdict

    async def _set(self, fleet: str, field: str, value: BaseModel) -> None:
        await self._connection.run("set", [Keys(fleet).fleet], field, value.model_dump_json())


def _fleet(name: str, now_ms: int, epoch_ms: int, fields: list[Any]) -> Fleet:
    spec, weather, traffic, committed = fields
    definition = _definition(spec)
    return Fleet(
        id=name,
        definition=definition,
        clock=SlotClock(now_ms, epoch_ms, definition.spec.slot_ms),
        reported_weather=Weather.model_validate_json(weather or "{}"),
        flow_vph=Traffic.model_validate_json(traffic).flow_vph if traffic else {},
        committed_slot=int(committed or -1),
    )


def _drone(name: bytes, report: bytes, uplink: bytes) -> Drone:
    _boot, _seq, slot, text = report.split(b" ", 3)
    _boot, highest, base, arrived = uplink.split()
    return Drone(
        name.decode(), Report.model_validate_json(text), int(slot), int(base) + int(highest), int(arrived)
    )
