"""Drones' watches, kept for each site until counting no longer needs them."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import to_json

from cgrdqn.errors import BusyError
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.counting.tracks import MAX_WATCH_AGE_S, Watch
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import COUNTING_KEY, Keys
from cgrdqn_service.store.scripts import Changed, Script

BYTES_PER_S, BURST_S = 10_000, 600
"""A drone's allowance of stored, compressed bytes, and how far ahead of it the drone may get."""


class _Kept(NamedTuple):
    verdict: str
    watches: int = 0


_PUT = Script("counting/put", _Kept, "counting/marks")
_DISBELIEVE = Script("counting/disbelieve", Changed, "counting/marks")


class StoredWatch(NamedTuple):
    drone: str
    boot: int
    start_ms: int
    packed: bytes
    """Its JSON, compressed."""

    @staticmethod
    def of(drone: str, boot: int, start_ms: int, watch: Watch) -> "StoredWatch":
        return StoredWatch(drone, boot, start_ms, zlib.compress(watch.model_dump_json().encode(), 1))

    @staticmethod
    def parse(entry: bytes) -> "StoredWatch":
        drone, boot, start_ms, packed = entry.split(b"\t", 3)
        return StoredWatch(drone.decode(), int(boot), int(start_ms), packed)

    def entry(self) -> bytes:
        """Return its entry in a sorted set. A repeat has the same one, and so adds nothing."""
        return b"%b\t%d\t%d\t%b" % (self.drone.encode(), self.boot, self.start_ms, self.packed)

    def watch(self) -> Watch:
        return Watch.model_validate_json(zlib.decompress(self.packed))


class Filing(NamedTuple):
    """A watch, and where it goes."""

    watch: StoredWatch
    end_ms: int
    sites: list[str]
    scans: dict[int, bytes]
    """For fusion, by time."""


def marking_keys(keys: Keys) -> list[str]:
    """Return the keys with which every script that follows counting/marks.lua begins."""
    return [keys.fleet, keys.due, COUNTING_KEY]


class TrackStore(StorePart):
    async def put(self, fleet: str, drone: str, boot: int, filings: Sequence[Filing]) -> int:
        """Store a drone's watches, and return how many were neither repeats, too old, nor over no site."""
        keys = Keys(fleet)
        touched = [keys.uplinks, keys.latest, keys.flags, keys.disbelieved, keys.scans, keys.unfused]
        kept = await self._connection.run(
            _PUT,
            marking_keys(keys) + touched,
            *(drone, boot, MAX_DRONES, MAX_WATCH_AGE_S * 1000, BYTES_PER_S // 1000, BURST_S * 1000),
            to_json([(each.watch.start_ms, each.end_ms, each.sites, [*each.scans]) for each in filings]),
            *(value for each in filings for value in (each.watch.entry(), *each.scans.values())),
        )
        if kept.verdict == "over_allowance":
            raise BusyError(
                f"this drone's tracks are over {BYTES_PER_S // 1000} kB a second, compressed, the limit. "
                "Send fewer points a second"
            )
        return kept.watches

    async def disbelieve(self, fleet: str, faults: Sequence[tuple[str, int]]) -> None:
        """Set aside each drone's watches from the minute before a slot until now, and have them recounted."""
        if faults:
            keys = Keys(fleet)
            touched = [*marking_keys(keys), keys.latest, keys.disbelieved]
            await self._connection.run(_DISBELIEVE, touched, *(value for fault in faults for value in fault))

    async def believed(self, fleet: str, site: str, minutes: Sequence[int]) -> list[StoredWatch]:
        """Return the site's watches that begin in these ascending minutes, without those set aside."""
        keys, entries = Keys(fleet), list[bytes]()
        for minute in minutes:  # One at a time, so that no reply holds Redis up.
            async with self._connection.open() as redis:
                entries += await redis.zrangebyscore(
                    keys.watches(site), minute * 60_000, minute * 60_000 + 59_999
                )
        async with self._connection.open() as redis:
            periods = await redis.zrangebyscore(keys.disbelieved, min(minutes, default=0) * 60_000, "+inf")
        set_aside: dict[str, list[range]] = {}
        for from_ms, to_ms, drone in (period.decode().split(" ", 2) for period in periods):
            set_aside.setdefault(drone, []).append(range(int(from_ms), int(to_ms) + 1))
        return [
            watch
            for watch in map(StoredWatch.parse, entries)
            if not any(watch.start_ms in period for period in set_aside.get(watch.drone, ()))
        ]
