"""A site's figures over several quarter-hours, and its peak hours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby

from cgrdqn.model.vehicles import HEAVY
from cgrdqn.protocol.counting.count_report import ApproachSummary, HalfDay, PeakHour, SiteReport, Summary
from cgrdqn.protocol.counting.counts import CountBin, Direction, MovementCount, PeriodVolumes
from cgrdqn.reporting.movements import Codes
from cgrdqn.reporting.period import local


def seen_in(bins: Sequence[CountBin], codes: Codes, start: datetime, end: datetime) -> Summary:
    """Return what the bins counted, with nothing added for the time that was not watched."""
    counts = [count for each in bins for count in each.movements]
    vehicles = Counter[str]()
    for count in counts:
        vehicles[codes.of(count)] += count.vehicles
    return Summary(
        start=start,
        end=end,
        watched_s=sum(each.watched_s for each in bins),
        basis="counted" if bins else "unknown",
        vehicles=sum(each.vehicles for each in bins) if bins else None,
        movements={movement.code: vehicles[movement.code] for movement in codes.movements if bins},
        unassigned=sum(each.unassigned for each in bins),
        heavy_share=_heavy_share(counts),
        approaches=[_approach(approach, bins, counts) for approach in codes.approaches if bins],
    )


def peak_hours(
    quarters: Sequence[PeriodVolumes], bins: Sequence[CountBin], codes: Codes, zone: tzinfo
) -> list[PeakHour]:
    """Return the busiest counted hour before and after each noon, and an estimated one that is busier."""
    by_start, peaks = {each.start: each for each in bins}, []
    for (_, is_morning), grouped in groupby(quarters, lambda q: (q.start.date(), q.start.hour < 12)):
        half = list(grouped)
        windows = (half[first : first + 4] for first in range(len(half) - 3))
        known = [hour for hour in windows if all(q.total.basis != "unknown" for q in hour) and _total(hour)]
        counted = max(filter(_is_counted, known), key=_total, default=None)
        busiest = max(known, key=_total, default=None)
        chosen = [counted] if counted else []
        if busiest and (not counted or _total(busiest) > _total(counted)):
            chosen.append(busiest)
        for hour in chosen:
            end = local(hour[0].start + timedelta(hours=1), zone)
            seen = seen_in(
                [by_start[q.start] for q in hour if q.start in by_start], codes, hour[0].start, end
            )
            counted_quarters = sum(q.total.basis == "counted" for q in half)
            peaks.append(_peak(hour, seen, codes, "morning" if is_morning else "evening", counted_quarters))
    return peaks


def busiest(site: SiteReport, half: HalfDay) -> PeakHour | None:
    """Return the busiest of the site's morning or evening peaks: a counted one, if there is any."""
    peaks = (peak for peak in site.peaks if peak.half == half)
    return max(peaks, key=lambda peak: (peak.basis == "counted", peak.vehicles or 0), default=None)


def _peak(
    hour: Sequence[PeriodVolumes], seen: Summary, codes: Codes, half: HalfDay, counted_quarters: int
) -> PeakHour:
    totals = [quarter.total for quarter in hour]
    factor = low = high = None
    if _is_counted(hour):
        factor = _total(hour) / (4 * max(total.vehicles or 0 for total in totals))
    else:
        low = sum((total.vehicles or 0) if total.low is None else total.low for total in totals)
        high = sum((total.vehicles or 0) if total.high is None else total.high for total in totals)
        volumes = [codes.volumes(quarter) for quarter in hour]
        movements = {
            code: sum(each[code].vehicles or 0 for each in volumes)
            for code in volumes[0]
            if all(each[code].basis != "unknown" for each in volumes)
        }
        estimates = {"basis": "estimated", "vehicles": _total(hour), "movements": movements}
        seen = seen.model_copy(update=estimates)
    return PeakHour(
        **dict(seen), half=half, counted_quarters=counted_quarters, factor=factor, low=low, high=high
    )


def _total(hour: Sequence[PeriodVolumes]) -> float:
    return sum(quarter.total.vehicles or 0 for quarter in hour)


def _is_counted(hour: Sequence[PeriodVolumes]) -> bool:
    return all(quarter.total.basis == "counted" for quarter in hour)


def _heavy_share(counts: Sequence[MovementCount]) -> float | None:
    classed = sum(count.vehicles for count in counts if count.vehicle_class != "unknown")
    heavy = sum(count.vehicles for count in counts if count.vehicle_class in HEAVY)
    return heavy / classed if classed else None


def _approach(
    approach: Direction, bins: Sequence[CountBin], counts: Sequence[MovementCount]
) -> ApproachSummary:
    own = [count for count in counts if count.approach == approach]
    figures = [each for counted in bins for each in counted.approaches if each.approach == approach]
    return ApproachSummary(
        approach=approach,
        vehicles=sum(count.vehicles for count in own),
        heavy_share=_heavy_share(own),
        speeds=sum(each.speeds for each in figures),
        mean_speed_m_s=_weighted_mean((each.mean_speed_m_s, each.speeds) for each in figures),
        speed_85_m_s=_weighted_mean((each.speed_85_m_s, each.speeds) for each in figures),
        longest_queue_vehicles=max((each.longest_queue_vehicles for each in figures), default=None),
        longest_queue_m=max((each.longest_queue_m for each in figures), default=None),
    )


def _weighted_mean(weighted: Iterable[tuple[float | None, int]]) -> float | None:
    known = [(value, weight) for value, weight in weighted if value is not None and weight]
    return sum(value * weight for value, weight in known) / sum(w for _, w in known) if known else None
