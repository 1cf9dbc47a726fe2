"""Reading the histories: schedules, drones' load, and sites' vehicle counts. All come newest first."""

import json
import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import Keys
from cgrdqn_service.store.records import HistoryEntry, SlotSchedule


class Span(NamedTuple):
    """Up to `limit` of the newest entries from slot `first` to slot `last`."""

    limit: int
    first: int = 0
    last: float = math.inf


class HistoryStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def schedules(self, fleet: str, span: Span) -> Iterable[SlotSchedule]:
        """Unpacked lazily, so that the caller can do it off the event loop."""
        (packed,) = await self._read([Keys(fleet).schedules], span)
        return (SlotSchedule.model_validate_json(zlib.decompress(entry)) for entry in packed)

    async def load(self, fleet: str, drones: Iterable[str], span: Span) -> list[list[HistoryEntry]]:
        histories = await self._read(map(Keys(fleet).history, drones), span)
        return [[HistoryEntry(*json.loads(entry)) for entry in history] for history in histories]

    async def vehicles(self, fleet: str, sites: Iterable[str], span: Span) -> list[list[tuple[int, int]]]:
        """For each site, pairs of slot and count."""
        histories = await self._read(map(Keys(fleet).vehicles, sites), span)
        return [[tuple(json.loads(entry)) for entry in history] for history in histories]

    async def _read(self, keys: Iterable[str], span: Span) -> list[list[bytes]]:
        async with self._connection.open() as redis, redis.pipeline(transaction=False) as batch:
            for key in keys:
                batch.zrevrangebyscore(key, span.last, span.first, start=0, num=span.limit)
            histories: list[list[bytes]] = await batch.execute()
        return histories
