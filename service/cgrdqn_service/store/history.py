"""Reading the histories: decisions, totals, drones' load and sites' counts. All come newest first."""

import json
import math
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from cgrdqn.protocol.answers import SlotSchedule
from cgrdqn.protocol.traffic import TrafficFigure
from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.inputs import Inputs
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.perception.scans import unpacked_figure
from cgrdqn_service.store.records import HistoryEntry
from cgrdqn_service.tally import Achievement, Tally
from cgrdqn_service.trouble import Spell

_TALLIES_PER_CALL = 500


class Span(NamedTuple):
    """Up to `limit` of the newest entries from slot `first` to slot `last`."""

    limit: int
    first: int = 0
    last: float = math.inf

    @staticmethod
    def only(slot: int) -> "Span":
        return Span(1, slot, slot)


class HistoryStore(StorePart):
    """Large entries are unpacked lazily, so that the caller can do that off the event loop."""

    async def schedules(self, fleet: str, span: Span) -> Iterable[SlotSchedule]:
        packed = await self._read(Keys(fleet).schedules, span)
        return (SlotSchedule.model_validate_json(zlib.decompress(entry)) for entry, _ in packed)

    async def inputs(self, fleet: str, span: Span) -> Iterable[Inputs]:
        return (Inputs.unpack(entry) for entry, _ in await self._read(Keys(fleet).inputs, span))

    async def packed_inputs(self, fleet: str, span: Span) -> dict[int, bytes]:
        return {int(slot): entry for entry, slot in await self._read(Keys(fleet).inputs, span)}

    async def achievements(self, fleet: str, span: Span) -> Iterable[Achievement]:
        stored = await self._read(Keys(fleet).achieved, span)
        return (Achievement.model_validate_json(entry) for entry, _ in stored)

    async def tallies(self, fleet: str, first_slot: int, last_slot: int) -> Iterable[Tally]:
        return await self._tallies(Keys(fleet).tallies, first_slot, last_slot)

    async def summaries(self, fleet: str, first_hour: int, last_hour: int) -> Iterable[Tally]:
        return await self._tallies(Keys(fleet).summaries, first_hour, last_hour)

    async def summarised_slots(self, fleet: str) -> range:
        """Return the range of slots that the hourly summaries cover."""
        key = Keys(fleet).summaries
        async with self._connection.open() as redis:
            ends = await redis.zrange(key, 0, 0) + await redis.zrange(key, -1, -1)
        if len(ends) < 2:
            return range(0)
        oldest, newest = map(Tally.model_validate_json, ends)
        return range(oldest.first_slot, newest.last_slot + 1)

    async def spells(self, fleet: str, before: str | None, limit: int) -> list[Spell]:
        """Return closed spells of trouble whose ids are before `before`."""
        async with self._connection.open() as redis:
            newest = f"({before}" if before else "+"
            found = await redis.zrevrangebylex(Keys(fleet).trouble, newest, "-", 0, limit)
        return [Spell(*json.loads(entry.partition(b" ")[2])) for entry in found]

    async def first_scheduled(self, fleet: str) -> float:
        """Return the oldest slot whose schedule is kept, or infinity if there is none."""
        async with self._connection.open() as redis:
            oldest = await redis.zrange(Keys(fleet).schedules, 0, 0, withscores=True)
        return int(oldest[0][1]) if oldest else math.inf

    async def load(self, fleet: str, drones: Iterable[str], span: Span) -> list[list[HistoryEntry]]:
        histories = await self._read_json(list(map(Keys(fleet).history, drones)), span)
        return [[HistoryEntry(*entry) for entry in history] for history in histories]

    async def vehicles(self, fleet: str, sites: Iterable[str], span: Span) -> list[list[tuple[int, int]]]:
        """Return each site's pairs of slot and whole vehicles: as an earlier release counted, or as fused."""
        keys, ids = Keys(fleet), list(sites)
        fused = await self._read_json(list(map(keys.traffic, ids)), span)
        earlier = await self._read_json(list(map(keys.vehicles, ids)), span)
        merged = (
            {entry[0]: unpacked_figure(entry).whole_vehicles for entry in figures} | dict(counts)
            for figures, counts in zip(fused, earlier, strict=True)
        )
        return [sorted(by_slot.items(), reverse=True)[: span.limit] for by_slot in merged]

    async def traffic(self, fleet: str, sites: Iterable[str], span: Span) -> list[list[TrafficFigure]]:
        histories = await self._read_json(list(map(Keys(fleet).traffic, sites)), span)
        return [list(map(unpacked_figure, history)) for history in histories]

    async def fused_counts(self, fleet: str, sites: Iterable[str], span: Span) -> Iterable[tuple[int, float]]:
        """Return the slot and the vehicle count of every fused figure of these sites."""
        histories = await self._read_json(list(map(Keys(fleet).traffic, sites)), span)
        return ((entry[0], entry[2]) for history in histories for entry in history)

    async def _tallies(self, key: str, first: int, last: int) -> Iterable[Tally]:
        found = await self._read(key, Span(_TALLIES_PER_CALL, first, last))
        while found and (more := await self._read(key, Span(_TALLIES_PER_CALL, first, found[-1][1] - 1))):
            found += more
        return (Tally.model_validate_json(entry) for entry, _ in found)

    async def _read(self, key: str, span: Span) -> list[tuple[bytes, float]]:
        async with self._connection.open() as redis:
            return list(
                await redis.zrevrangebyscore(key, span.last, span.first, 0, span.limit, withscores=True)
            )

    async def _read_json(self, keys: list[str], span: Span) -> list[list[Any]]:
        read = await self._connection.run(
            scripts.READ_HISTORIES, keys, str(span.last), span.first, span.limit
        )
        return read.entries
