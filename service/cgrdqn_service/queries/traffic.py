"""Queries on the vehicles present at each site, its flow and its forecast."""

from datetime import UTC, datetime, timedelta

from cgrdqn.errors import NotFoundError
from cgrdqn.model.settings import Name
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.protocol.traffic import FleetTraffic, QuarterFlow, SiteTraffic, TrafficFigure, TrafficPage
from cgrdqn_service.archive.database import ArchiveError
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.queries.flows import Flows, unknown_flows
from cgrdqn_service.queries.periods import Formatted, Period, paged
from cgrdqn_service.store import Store
from cgrdqn_service.store.history import Span


class TrafficFilter(Formatted):
    site: Name | None = None
    """Keep only this site."""


async def traffic_now(store: Store, flows: Flows, fleet_id: str, query: TrafficFilter) -> FleetTraffic:
    fleet, trouble = await store.fleets.get(fleet_id), None
    sites, now = _sites(fleet, query.site), fleet.clock.now
    latest = await store.history.traffic(fleet_id, [s.id for s in sites], Span(1, fleet.oldest_kept_slot))
    try:
        around = await flows.around_now(fleet, sites)
    except ArchiveError as error:
        around, trouble = [unknown_flows(now)] * len(sites), str(error)
    return FleetTraffic(
        sites=[_traffic(now, *each) for each in zip(sites, latest, around, strict=True)],
        forecast_from=datetime.fromtimestamp(now.timestamp() // BIN_S * BIN_S, UTC)
        + timedelta(seconds=BIN_S),
        flows_unavailable=trouble,
    )


async def traffic_history(
    store: Store, flows: Flows, fleet_id: str, site_id: str, period: Period
) -> TrafficPage:
    fleet = await store.fleets.get(fleet_id)
    (site,), span = _sites(fleet, site_id), period.span(fleet)
    (figures,) = await store.history.traffic(fleet_id, [site.id], span)
    listed, cursor = paged(figures, [figure.slot for figure in figures], span)
    page = TrafficPage(figures=listed, next_before_slot=cursor)
    if (period.since or period.until) and period.before_slot is None and period.format == "json":
        try:
            page.flows = await flows.watched(fleet, site, period.since, period.until)
        except ArchiveError as error:
            page.flows_unavailable = str(error)
    return page


def _sites(fleet: Fleet, only: str | None) -> list[WatchedSite]:
    if sites := [site for site in fleet.counted_sites if only in (None, site.id)]:
        return sites
    raise NotFoundError("no such site in this fleet")


def _traffic(
    now: datetime, site: WatchedSite, latest: list[TrafficFigure], flows: list[QuarterFlow]
) -> SiteTraffic:
    ended, running, *ahead = flows
    return SiteTraffic(
        id=site.id,
        name=site.name,
        latest=latest[0] if latest else None,
        age_s=round((now - latest[0].time).total_seconds(), 1) if latest else None,
        flow=running if running.watched_s > ended.watched_s and ended.basis != "counted" else ended,
        running=running,
        forecast_vph=[flow.flow_vph for flow in ahead],
    )
