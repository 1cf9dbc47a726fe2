"""From a period's bins to its report."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from cgrdqn.counting.legs import layout_of
from cgrdqn.model.plane import bearing_deg
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import CountReport, ReportLeg, Side, SiteReport
from cgrdqn.protocol.counting.counts import BIN_S, CountBin, PeriodVolumes
from cgrdqn.reporting.driving_side import drives_on
from cgrdqn.reporting.movements import Codes, movements_of
from cgrdqn.reporting.period import check_size, local, whole_quarters
from cgrdqn.reporting.summaries import peak_hours, seen_in
from cgrdqn.traffic.estimates import volumes


def build_report(
    sites: Sequence[WatchedSite],
    bins: Sequence[CountBin],
    since: datetime,
    until: datetime,
    zone: ZoneInfo,
    *,
    fleet: str = "",
    simulated: bool = False,
    now: datetime | None = None,
    side: Side | None = None,
) -> CountReport:
    """Return the report on a period, widened to whole quarter-hours. Bins outside it inform the estimates.

    `side` is the side of the road that traffic keeps to. By default it is that of each site's country.
    """
    since, until = whole_quarters(since, until, zone)
    check_size(len(sites), since, until)
    reports = [_site_report(site, bins, since, until, zone, now, side or drives_on(site)) for site in sites]
    return CountReport(
        fleet=fleet, simulated=simulated, timezone=zone.key, since=since, until=until, sites=reports
    )


def _site_report(
    site: WatchedSite,
    bins: Sequence[CountBin],
    since: datetime,
    until: datetime,
    zone: ZoneInfo,
    now: datetime | None,
    side: Side,
) -> SiteReport:
    def periods(period_s: int) -> list[PeriodVolumes]:
        return [
            period.model_copy(update={"start": local(period.start, zone)})
            for period in volumes(site, bins, since, until, zone, period_s, now)
            if since <= period.start <= until - timedelta(seconds=period_s)
        ]

    own = [
        each.model_copy(update={"start": local(each.start, zone)})
        for each in sorted(bins, key=lambda each: each.start.timestamp())
        if each.site == site.id and since.timestamp() <= each.start.timestamp() < until.timestamp()
    ]
    quarters, layout = periods(BIN_S), layout_of(site)
    codes = Codes(movements_of(site, (movement for quarter in quarters for movement in quarter.movements)))
    return SiteReport(
        site=site,
        drives_on=side,
        legs=[
            ReportLeg(approach=approach, exit=exit, bearing_deg=round(bearing_deg(outward), 1))
            for (approach, exit), outward in zip(layout.directions, layout.outward, strict=True)
        ],
        movements=list(codes.movements),
        seen=seen_in(own, codes, since, until),
        peaks=peak_hours(quarters, own, codes, zone),
        quarters=quarters,
        hours=periods(4 * BIN_S),
        bins=own,
    )
