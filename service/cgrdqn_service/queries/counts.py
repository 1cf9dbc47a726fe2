"""Queries on counted traffic: bins, the turning diagram and the report."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from cgrdqn.errors import InputError, NotFoundError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import ReportOutline, Side
from cgrdqn.reporting.exports.plain_counts import Written
from cgrdqn.reporting.period import (
    MAX_HELD_SITE_DAYS,
    MAX_SITE_DAYS,
    check_size,
    most_site_days,
    site_days,
    whole_quarters,
)
from cgrdqn.traffic.estimates import HISTORY_S
from cgrdqn_service.archive.reader import Archive
from cgrdqn_service.job_process import JobProcess
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries import count_jobs
from cgrdqn_service.queries.count_jobs import Scope
from cgrdqn_service.queries.count_options import (
    CountPeriod,
    CountsQuery,
    DiagramQuery,
    ReportQuery,
    SitesQuery,
)
from cgrdqn_service.store import Store

_DAY, _PAGE = timedelta(days=1), timedelta(days=4)
_LONGEST_STEP_S, _LONGEST_WRITING_S = 300, 1_800


class CountQueries:
    """This process only reads the archive, a few days at a time. A child does the rest."""

    def __init__(self, store: Store, archive: Archive) -> None:
        self._store, self._archive, self._child = store, archive, JobProcess(_LONGEST_STEP_S)
        self._reports, self._views = JobQueue("reports"), JobQueue("counts and diagrams")
        self._long_child = JobProcess(_LONGEST_WRITING_S)
        """It writes large reports, so that diagrams do not wait minutes for one."""

    def close(self) -> None:
        self._child.close()
        self._long_child.close()

    async def bins(self, fleet_id: str, query: CountsQuery) -> bytes:
        scope, sites = await self._scope(fleet_id, query.site, query)
        async with self._views.turn():
            pages = [p for site in sites for p in await self._pages(scope, site, scope.since, scope.until)]
            return await self._child.run(partial(count_jobs.write_bins, scope, pages, query.format))

    async def diagram(self, fleet_id: str, site_id: str, query: DiagramQuery) -> bytes:
        draw = partial(count_jobs.draw, half=query.peak)
        return await self._from_report(fleet_id, site_id, query, query.drives_on, draw)

    async def drawn_report(self, fleet_id: str, site_id: str, period: CountPeriod) -> bytes:
        return await self._from_report(fleet_id, site_id, period, None, count_jobs.write_drawn)

    async def outline(self, fleet_id: str, query: SitesQuery) -> ReportOutline:
        scope, sites = await self._scope(fleet_id, query.site, query, MAX_SITE_DAYS)
        return ReportOutline(since=scope.since, until=scope.until, sites=[site.id for site in sites])

    async def report(
        self, fleet_id: str, query: ReportQuery, file: bytes | None = None
    ) -> tuple[Scope, Written]:
        if file is not None and query.format == "utdf":
            raise InputError("a UTDF file cannot hold a comparison; ask for another format, or send no file")
        most = most_site_days(query.format, query.table, is_compared=file is not None)
        scope, sites = await self._scope(fleet_id, query.site, query, most)
        is_large = site_days(len(sites), scope.since, scope.until) > MAX_HELD_SITE_DAYS
        async with self._reports.turn():
            with TemporaryDirectory() as folder:
                paths = [Path(folder, str(at)) for at in range(len(sites))]
                for site, path in zip(sites, paths, strict=True):
                    await self._report_on(scope, site, query.drives_on, path)
                writer = self._long_child if is_large else self._child
                return scope, await writer.run(partial(count_jobs.write_report, paths, query, file))

    async def _from_report(
        self,
        fleet_id: str,
        site_id: str,
        period: CountPeriod,
        side: Side | None,
        write: Callable[[Path], bytes],
    ) -> bytes:
        """Return what `write` makes of one site's report. It does not wait for the reports on many."""
        scope, (site,) = await self._scope(fleet_id, [site_id], period)
        async with self._views.turn():
            with TemporaryDirectory() as folder:
                await self._report_on(scope, site, side, path := Path(folder, "site"))
                return await self._child.run(partial(write, path))

    async def _scope(
        self, fleet_id: str, site_ids: Sequence[str], period: CountPeriod, most: int = MAX_HELD_SITE_DAYS
    ) -> tuple[Scope, list[WatchedSite]]:
        """Return what is asked for. Raise InputError, before any heavy work, if it is too much."""
        known = {site.id: site for site in await self._archive.sites(fleet_id)}
        if absent := [site for site in site_ids if site not in known]:
            raise NotFoundError(f"no such site: {quoted(*absent)}. The fleet has {quoted(*known)}")
        described = [known[site] for site in dict.fromkeys(site_ids or known)]
        sites = [
            WatchedSite(**{name: getattr(s, name) for name in WatchedSite.model_fields}) for s in described
        ]
        try:
            now = (await self._store.fleets.get(fleet_id)).clock.now
        except NotFoundError:  # The archive outlives its fleet.
            now = datetime.now(UTC)
        zone = ZoneInfo(described[0].timezone)
        since, until = period.ends(zone, now)
        if not since:
            check_size(len(sites), until, until)
            since = until - timedelta(milliseconds=1)
            for site in sites:
                if earlier := await self._archive.bins(fleet_id, [site.id], until - _DAY, since):
                    since = earlier[0].start
        since, until = whole_quarters(since, until, zone)
        check_size(len(sites), since, until, most)
        return Scope(fleet_id, any(site.simulated for site in described), zone, since, until, now), sites

    async def _report_on(self, scope: Scope, site: WatchedSite, side: Side | None, path: Path) -> None:
        pages = await self._pages(scope, site, scope.since - timedelta(seconds=HISTORY_S), scope.until + _DAY)
        await self._child.run(partial(count_jobs.report_on, scope, site, pages, side, path))

    async def _pages(self, scope: Scope, site: WatchedSite, since: datetime, until: datetime) -> list[bytes]:
        pages = []
        while since < until:
            if bins := await self._archive.bins(scope.fleet, [site.id], since, min(since + _PAGE, until)):
                pages.append(await asyncio.to_thread(count_jobs.BINS.dump_json, bins))
            since += _PAGE
        return pages
