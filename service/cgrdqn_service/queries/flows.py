"""Sites' flows by quarter-hour, from the archive's counts: counted, estimated or unknown."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin
from cgrdqn.protocol.traffic import FORECAST_QUARTERS, QuarterFlow
from cgrdqn.traffic.estimates import HISTORY_S, volumes
from cgrdqn.traffic.forecast import forecast
from cgrdqn_service.archive.reader import Archive
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.job_queue import JobQueue

_BIN, _HISTORY, _LONGEST = timedelta(seconds=BIN_S), timedelta(seconds=HISTORY_S), timedelta(days=31)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SITES_AT_ONCE = 10
"""This bounds the memory that four weeks of bins take, and the wait of other requests."""


class Flows:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._queue = archive, JobQueue("queries on flows")

    async def around_now(self, fleet: Fleet, sites: Sequence[WatchedSite]) -> list[list[QuarterFlow]]:
        """Return each site's flows: the last ended quarter-hour's, the running one's, and the forecast."""
        found: list[list[QuarterFlow]] = []
        for first in range(0, len(sites), _SITES_AT_ONCE):
            found += await self._around_now(fleet, sites[first : first + _SITES_AT_ONCE])
        return found

    async def watched(
        self, fleet: Fleet, site: WatchedSite, since: datetime | None, until: datetime | None
    ) -> tuple[QuarterFlow, ...]:
        """Return the flow in each quarter-hour of a period that was watched, newest first."""
        now = fleet.clock.now
        since, until = min(max(since or _EPOCH, _EPOCH), now), min(max(until or now, _EPOCH), now)
        async with self._queue.turn():
            bins = await self._archive.bins(
                fleet.id, [site.id], since - _HISTORY, until + _HISTORY, totals=True
            )
            inside = [each.start for each in bins if each.watched_s and since - _BIN < each.start <= until]
            if not inside:
                return ()
            period = max(inside[0], inside[-1] + _BIN - _LONGEST), inside[-1] + _BIN
            return await asyncio.to_thread(_watched, site, bins, period, fleet.definition.zone, now)

    async def _around_now(self, fleet: Fleet, sites: Sequence[WatchedSite]) -> list[list[QuarterFlow]]:
        now, ids = fleet.clock.now, [site.id for site in sites]
        async with self._queue.turn():
            bins = await self._archive.bins(fleet.id, ids, now - _HISTORY - _BIN, now + _BIN, totals=True)
            own = {site: [each for each in bins if each.site == site] for site in ids}
            return await asyncio.to_thread(
                lambda: [
                    forecast(site, own[site.id], now, fleet.definition.zone, FORECAST_QUARTERS, before=2)
                    for site in sites
                ]
            )


def unknown_flows(now: datetime) -> list[QuarterFlow]:
    """Return what `Flows.around_now` does for a site of which nothing is known."""
    running = now - (now - _EPOCH) % _BIN
    nothing = dict.fromkeys(("flow_vph", "low_vph", "high_vph"))
    return [
        QuarterFlow(start=running + ahead * _BIN, basis="unknown", counted=0, watched_s=0, **nothing)
        for ahead in range(-1, 1 + FORECAST_QUARTERS)
    ]


def _watched(
    site: WatchedSite, bins: list[CountBin], period: tuple[datetime, datetime], zone: ZoneInfo, now: datetime
) -> tuple[QuarterFlow, ...]:
    def hourly(vehicles: float | None) -> int | None:
        return None if vehicles is None else round(vehicles * 3600 / BIN_S)

    counted = {each.start: each.vehicles for each in bins}
    return tuple(
        QuarterFlow(
            start=each.start,
            basis=each.total.basis,
            flow_vph=hourly(each.total.vehicles),
            low_vph=hourly(each.total.low),
            high_vph=hourly(each.total.high),
            counted=counted[each.start],
            watched_s=each.watched_s,
        )
        for each in reversed(volumes(site, bins, *period, zone, now=now))
        if each.watched_s
    )
