"""The service's count of the vehicles that have passed the sites, beside the true one."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from cgrdqn.client.http import Connection, fleet_path
from cgrdqn.errors import CgrdqnError
from cgrdqn.protocol.counting.count_report import BinList
from cgrdqn.protocol.counting.counts import BIN_S, CountBin
from cgrdqn.world.watching import WATCH_S
from cgrdqn.world.world import LEAD_IN_SLOTS, World

_TIMEOUT_S = 120
_SITES_AT_ONCE = 50
_SETTLED_S = 1.5
_STILL_OPEN = timedelta(seconds=2 * BIN_S)
"""A bin can change for a quarter of an hour after it ends."""


class Counts:
    def __init__(
        self, world: World, connection: Connection, fleet: str, began: datetime | None = None
    ) -> None:
        """`began` is the fleet's time when the run began, if that was not now."""
        self._world, self._connection, self._path = world, connection, f"{fleet_path(fleet)}/counts"
        self._passed, self._until_s = 0, LEAD_IN_SLOTS * world.scenario.slot_s
        self._since = (began or datetime.now(UTC)) - _STILL_OPEN
        self._bins: dict[tuple[str, datetime], CountBin] | None = None
        self._earlier = 0

    @property
    def counted(self) -> int | None:
        """The vehicles in the service's bins when it last answered. None if it never has."""
        return None if self._bins is None else sum(b.vehicles for b in self._bins.values()) - self._earlier

    def passed(self) -> int:
        """Return the vehicles that have really passed a site so far, watched or not."""
        world = self._world
        if (now_s := world.slot * world.scenario.slot_s) > self._until_s:
            for site in range(len(world.site_ids)):
                self._passed += len(world.vehicles.passages(site, self._until_s, now_s))
            self._until_s = now_s
        return self._passed

    async def follow(self) -> None:
        """Keep up with a live fleet until cancelled. What an earlier run of it counted is left out."""
        await self.fetch()
        self._earlier = self.counted or 0
        while True:
            await asyncio.sleep(WATCH_S / 2)
            if await self.fetch():
                self._since = datetime.now(UTC) - _STILL_OPEN

    async def settle(self) -> None:
        """Wait while the service counts the last minutes of a stepped fleet, which it does in a pause."""
        while await self.fetch():
            before = self._bins
            await asyncio.sleep(_SETTLED_S)
            if await self.fetch() and self._bins == before:
                return

    async def fetch(self) -> bool:
        """Ask for the bins that may have changed, and return whether the service answered."""
        with suppress(CgrdqnError):  # A fleet flies without counts, as under a service with no archive.
            sites, bins = self._world.site_ids, dict(self._bins or {})
            for first in range(0, len(sites), _SITES_AT_ONCE):
                query = {"since": self._since.isoformat(), "site": sites[first : first + _SITES_AT_ONCE]}
                path = f"{self._path}?{urlencode(query, doseq=True)}"
                found = await self._connection.call("GET", path, None, BinList, _TIMEOUT_S)
                bins |= {(each.site, each.start): each for each in found.bins}
            self._bins = bins
            return True
        return False
