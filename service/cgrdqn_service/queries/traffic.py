"""Queries on fused traffic figures and forecasts."""

from datetime import UTC, datetime

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Name
from cgrdqn.protocol.counts import BIN_S
from cgrdqn.protocol.traffic import (
    FORECAST_QUARTERS,
    FleetTraffic,
    QuarterFlow,
    SiteTraffic,
    TrafficFigure,
    TrafficPage,
)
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
    sites = await queue.run(lambda: [_site(fleet, *each) for each in zip(ids, latest, strict=True)])
    begins_s = (fleet.clock.now.timestamp() // BIN_S + 1) * BIN_S
    return FleetTraffic(sites=sites, forecast_from=datetime.fromtimestamp(begins_s, UTC))


async def traffic_history(store: Store, fleet_id: str, site: str, period: Period) -> TrafficPage:
    fleet = await store.fleets.get(fleet_id)
    if site not in (known.id for known in fleet.spec.sites):
        raise NotFoundError("no such site in this fleet")
    span = period.span(fleet)
    (figures,) = await store.history.traffic(fleet_id, [site], span)
    page, cursor = paged(figures, [figure.slot for figure in figures], span)
    return TrafficPage(figures=page, next_before_slot=cursor)


def _site(fleet: Fleet, site: str, latest: list[TrafficFigure]) -> SiteTraffic:
    now = fleet.clock.now
    start = datetime.fromtimestamp(now.timestamp() // BIN_S * BIN_S, UTC)
    flow = QuarterFlow(
        start=start, basis="unknown", flow_vph=None, low_vph=None, high_vph=None, counted=0, watched_s=0
    )
    return SiteTraffic(
        id=site,
        latest=latest[0] if latest else None,
        age_s=round((now - latest[0].time).total_seconds(), 1) if latest else None,
        flow=flow,
        running=flow,
        forecast_vph=[None] * FORECAST_QUARTERS,
    )
