"""Queries on fused traffic figures and forecasts."""

import math
from datetime import UTC, datetime

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Name
from cgrdqn.protocol.traffic import FORECAST_QUARTERS, FleetTraffic, SiteTraffic, TrafficFigure, TrafficPage
from cgrdqn.traffic.forecast import forecast
from cgrdqn.traffic.fusion_state import SiteMemory
from cgrdqn.traffic.quarters import QUARTER_S, Quarters
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.job_queue import JobQueue
from cgrdqn_service.queries.periods import Formatted, Period, paged
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span


class TrafficFilter(Formatted):
    site: Name | None = None
    """Keep only this site."""


async def traffic_now(store: Store, queue: JobQueue, fleet_id: str, query: TrafficFilter) -> FleetTraffic:
    fleet = await store.fleets.get(fleet_id)
    ids = [site.id for site in fleet.spec.sites if query.site in (None, site.id)]
    if not ids:
        raise NotFoundError("no such site in this fleet")
    latest = await store.history.traffic(fleet_id, ids, Span(1, fleet.oldest_kept_slot))
    quarters = await store.scans.quarters(fleet_id, ids)
    sites = await queue.run(lambda: [_site(fleet, *each) for each in zip(ids, latest, quarters, strict=True)])
    begins_s = (fleet.clock.now.timestamp() // QUARTER_S + 1) * QUARTER_S
    return FleetTraffic(sites=sites, forecast_from=datetime.fromtimestamp(begins_s, UTC))


async def traffic_history(store: Store, fleet_id: str, site: str, period: Period) -> TrafficPage:
    fleet = await store.fleets.get(fleet_id)
    if site not in (known.id for known in fleet.spec.sites):
        raise NotFoundError("no such site in this fleet")
    span = period.span(fleet)
    (figures,) = await store.history.traffic(fleet_id, [site], span)
    page, cursor = paged(figures, [figure.slot for figure in figures], span)
    return TrafficPage(figures=page, next_before_slot=cursor)


def _site(fleet: Fleet, site: str, latest: list[TrafficFigure], quarters: Quarters) -> SiteTraffic:
    memory, now = fleet.fusion.sites.get(site, SiteMemory()), fleet.clock.now
    if memory.flow.weight:  # The site's latest quarter-hour is still in fusion's memory, not in `quarters`.
        so_far = memory.quarter if memory.has_quarter else memory.flow
        quarters = quarters.ending_with(int(memory.quarter.time_s // QUARTER_S), so_far.mean)
    ahead = forecast(quarters.through(int(now.timestamp() // QUARTER_S)).flow_vph, FORECAST_QUARTERS)
    return SiteTraffic(
        id=site,
        latest=latest[0] if latest else None,
        age_s=round((now - latest[0].time).total_seconds(), 1) if latest else None,
        forecast_vph=[None if math.isnan(flow) else round(flow) for flow in ahead.tolist()],
    )
