"""Queries on counted traffic: bins, the turning diagram and the report."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from cgrdqn.errors import InputError, NotFoundError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.count_report import Side
from cgrdqn.reporting.period import check_size, whole_quarters
from cgrdqn.reporting.plain_counts import Written
from cgrdqn.traffic.estimates import HISTORY_S
from cgrdqn_service.archive.reader import Archive
from cgrdqn_service.job_process import JobProcess
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries import count_jobs
from cgrdqn_service.queries.count_jobs import Scope
from cgrdqn_service.queries.count_options import CountPeriod, CountsQuery, DiagramQuery, ReportQuery
from cgrdqn_service.store import Store

_DAY, _PAGE = timedelta(days=1), timedelta(days=4)
_LONGEST_STEP_S = 300


class CountQueries:
    """This process only reads the archive, a few days at a time. A child does the rest."""

    def __init__(self, store: Store, archive: Archive) -> None:
        self._store, self._archive, self._child = store, archive, JobProcess(_LONGEST_STEP_S)
        self._reports, self._views = JobQueue("reports"), JobQueue("counts and diagrams")

    def close(self) -> None:
        self._child.close()

    async def bins(self, fleet_id: str, query: CountsQuery) -> bytes:
        scope, sites = await self._scope(fleet_id, query.site, query)
        async with self._views.turn():
            pages = [p for site in sites for p in await self._pages(scope, site, scope.since, scope.until)]
            return await self._child.run(partial(count_jobs.write_bins, scope, pages, query.format))

    async def diagram(self, fleet_id: str, site_id: str, query: DiagramQuery) -> bytes:
        scope, (site,) = await self._scope(fleet_id, [site_id], query)
        async with self._views.turn():
            report = await self._report_on(scope, site, query.drives_on)
            return await self._child.run(partial(count_jobs.draw, report, query.peak))

    async def report(
        self, fleet_id: str, query: ReportQuery, file: bytes | None = None
    ) -> tuple[Scope, Written]:
        if file is not None and query.format == "utdf":
            raise InputError("a UTDF file cannot hold a comparison; ask for another format, or send no file")
        scope, sites = await self._scope(fleet_id, query.site, query)
        async with self._reports.turn():
            by_site = [await self._report_on(scope, site, query.drives_on) for site in sites]
            return scope, await self._child.run(partial(count_jobs.write_report, by_site, query, file))

    async def _scope(
        self, fleet_id: str, site_ids: Sequence[str], period: CountPeriod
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
        check_size(len(sites), since, until)
        return Scope(fleet_id, any(site.simulated for site in described), zone, since, until, now), sites

    async def _report_on(self, scope: Scope, site: WatchedSite, side: Side | None) -> bytes:
        pages = await self._pages(scope, site, scope.since - timedelta(seconds=HISTORY_S), scope.until + _DAY)
        return await self._child.run(partial(count_jobs.report_on, scope, site, pages, side))

    async def _pages(self, scope: Scope, site: WatchedSite, since: datetime, until: datetime) -> list[bytes]:
        pages = []
        while since < until:
            if bins := await self._archive.bins(scope.fleet, [site.id], since, min(since + _PAGE, until)):
                pages.append(await asyncio.to_thread(count_jobs.BINS.dump_json, bins))
            since += _PAGE
        return pages
