"""Reading the archive together with what still waits in Redis. An answer is whole, or it is refused."""

import asyncio
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa

from cgrdqn.errors import NotFoundError
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.protocol.flying.sortie_board import ArchivedSortie
from cgrdqn_service.archive.kinds import bins, hours, sites, sorties
from cgrdqn_service.archive.link import Link
from cgrdqn_service.archive.lives import key_to_read
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.store import Store
from cgrdqn_service.store.archiving.outbox import ALL_TIME, Lives
from cgrdqn_service.store.counting.bins import DescribedSite, described_sites, unpacked_bin
from cgrdqn_service.tally import Tally

Row = TypeVar("Row")


class Archive:
    """Each method reads the outbox before SQL, so that it cannot miss a row that moves meanwhile.

    A fleet id means the latest fleet to have had it, even if that has been deleted.
    """

    def __init__(self, store: Store, link: Link) -> None:
        self._store, self._link = store, link

    async def bins(
        self,
        fleet_id: str,
        site_ids: Iterable[str],
        since: datetime,
        until: datetime,
        *,
        totals: bool = False,
    ) -> list[CountBin]:
        """Return the bins that start from `since` and before `until`, by site as given, then oldest first.

        With `totals`, a bin has the right `vehicles` but may lack its movements and approaches.
        """
        read = bins.read_totals if totals else bins.read
        names, period_s = list(dict.fromkeys(site_ids)), period_of(since, until)
        lives = await self._store.outbox.lives(fleet_id)
        waiting = await self._store.outbox.read(fleet_id, lives.latest, "bin", names, period_s)
        kept = await self._read(
            fleet_id,
            lives,
            lambda sql, key: [b for site in names for b in read(sql, key, site, period_s)],
        )

        def merged() -> list[CountBin]:
            by_site: dict[str, dict[datetime, CountBin]] = {site: {} for site in names}
            for each in (*kept, *map(unpacked_bin, waiting)):
                by_site[each.site][each.start] = each
            return [own[start] for own in by_site.values() for start in sorted(own)]

        return await asyncio.to_thread(merged)

    async def sites(self, fleet_id: str) -> list[DescribedSite]:
        """Return the fleet's sites, then those that were counted and have been removed, as last described."""
        lives, present = await self._store.outbox.lives(fleet_id), {}
        with suppress(NotFoundError):
            present = {site.id: site for site in described_sites(await self._store.fleets.get(fleet_id))}
        waiting = await self._store.outbox.read(fleet_id, lives.latest, "site", None)
        kept = await self._read(fleet_id, lives, sites.read)
        counted = {site.id: site for site in (*kept, *map(sites.unpacked, waiting))}
        if not present and not counted:
            raise NotFoundError("no such fleet, and the archive has no counts of one")
        return [*present.values(), *(counted[site] for site in sorted(counted.keys() - present.keys()))]

    async def hours(self, fleet_id: str, clock: SlotClock, asked: range) -> list[Tally]:
        """Return the summaries of these hours since 1970, and the first of all. A later repeat is newer."""
        period_s = range(asked.start * hours.HOUR_S, asked.stop * hours.HOUR_S)
        lives = await self._store.outbox.lives(fleet_id)
        waiting = await self._store.outbox.read(fleet_id, lives.latest, "hour", None)
        kept = await self._read(fleet_id, lives, lambda sql, key: hours.read(sql, key, clock, period_s))
        return await asyncio.to_thread(lambda: [*kept, *map(hours.unpacked, waiting)])

    async def sorties(self, fleet_id: str, period_s: range, limit: int) -> list[ArchivedSortie]:
        """Return the first `limit` flown sorties whose planned launch is in the period, by that and drone."""
        lives = await self._store.outbox.lives(fleet_id)
        if not (lives.is_taken or lives.deletions_ms):
            raise NotFoundError("no such fleet")
        entries = await self._store.outbox.read(fleet_id, lives.latest, "sortie", None)
        waiting = [sorties.unpacked(entry) for entry in entries if entry.start_s in period_s]
        kept = await self._read(fleet_id, lives, lambda sql, key: sorties.read(sql, key, period_s, limit))
        found = {(each.planned_launch, each.flown.drone): each for each in (*kept, *waiting)}
        return [found[key] for key in sorted(found)[:limit]]

    async def _read(
        self, fleet_id: str, lives: Lives, select: Callable[[sa.Connection, int], list[Row]]
    ) -> list[Row]:
        if not (opened := await self._link.open()):
            return []
        database, _ = opened

        def read() -> list[Row]:
            with database.reading() as connection:
                key = key_to_read(connection, fleet_id, lives)
                return [] if key is None else select(connection, key)

        return await database.run(read)


def period_of(since: datetime | None, until: datetime | None) -> range:
    """Return the whole Unix seconds from `since` and before `until`, as far as the archive can hold them."""
    start, stop = (
        min(max(math.ceil(time.timestamp()), ALL_TIME.start), ALL_TIME.stop) if time else end
        for time, end in ((since, ALL_TIME.start), (until, ALL_TIME.stop))
    )
    return range(start, stop)
