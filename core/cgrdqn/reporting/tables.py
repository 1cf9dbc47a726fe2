"""The report as flat tables, for CSV and the workbook. A volume's row says what it is based on."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.protocol.counting.count_report import BinList, CountReport, SiteReport, TableName
from cgrdqn.protocol.counting.counts import CountBin, MovementCount, PeriodVolumes, Volume
from cgrdqn.protocol.tables import Table
from cgrdqn.reporting.comparison import level_of
from cgrdqn.reporting.movements import Codes
from cgrdqn.reporting.reference import TOTAL

Rows = Iterator[Sequence[object]]
KM_H_PER_M_S = 3.6
_VOLUME = ("start", "watched_s", "level", "part", "basis", "vehicles", "low", "high")
_FIGURES = ("speeds", "mean_speed_km_h", "speed_85_km_h", "longest_queue_vehicles", "longest_queue_m")
_SEEN = ("seen", *(f"seen_{name}" for name in VEHICLE_CLASSES), "seen_unassigned")


def report_table(report: CountReport, name: TableName) -> Table:
    columns, rows_of = _TABLES[name]
    rows = (
        [site.site.id, site.site.name, "simulated" if report.simulated else "observed", *row]
        for site in report.sites
        for row in rows_of(site)
    )
    return Table(["site", "name", "traffic", *columns], rows)


def bins_table(found: BinList) -> Table:
    """Return a row for each movement and class of each bin, and one for its unassigned vehicles."""
    traffic = "simulated" if found.simulated else "observed"
    rows = (
        [each.site, traffic, each.start, round(each.watched_s, 1), *cells]
        for each in found.bins
        for cells in (
            *((m.approach, m.turn, m.exit, m.vehicle_class, m.vehicles) for m in each.movements),
            (None, "unassigned", None, None, each.unassigned),
        )
    )
    return Table(
        ["site", "traffic", "start", "watched_s", "approach", "turn", "exit", "class", "vehicles"], rows
    )


def rounded(value: float | None, digits: int = 1, times: float = 1) -> float | None:
    """Return the rounded value, as an int if it is whole."""
    if value is None:
        return None
    near = round(float(value) * times, digits)
    return int(near) if near.is_integer() else near


def _volumes(period: PeriodVolumes, codes: Codes) -> Iterator[tuple[str, list[object]]]:
    parts: dict[str, Volume] = {TOTAL: period.total}
    if period.total.basis != "unknown":
        parts |= codes.approach_volumes(period) | codes.volumes(period)
    for part, volume in parts.items():
        numbers = map(rounded, (volume.vehicles, volume.low, volume.high))
        yield part, [period.start, rounded(period.watched_s), level_of(part), part, volume.basis, *numbers]


def _quarters(site: SiteReport) -> Rows:
    codes, bins = Codes(site.movements), {each.start: each for each in site.bins}
    for quarter in site.quarters:
        counted = bins.get(quarter.start)
        for part, row in _volumes(quarter, codes):
            seen = _seen(counted, part, codes) if counted else []
            yield [*row, *seen, *[None] * (len(_SEEN) + len(_FIGURES) - len(seen))]


def _seen(counted: CountBin, part: str, codes: Codes) -> list[object]:
    def belongs(count: MovementCount) -> bool:
        return part in (TOTAL, count.approach, codes.of(count))

    classes = Counter[str]()
    for count in filter(belongs, counted.movements):
        classes[count.vehicle_class] += count.vehicles
    unassigned = counted.unassigned if part == TOTAL else None
    cells: list[object] = [
        classes.total() + (unassigned or 0),
        *(classes[c] for c in VEHICLE_CLASSES),
        unassigned,
    ]
    for each in counted.approaches:
        if each.approach == part:
            speeds = (rounded(speed, 1, KM_H_PER_M_S) for speed in (each.mean_speed_m_s, each.speed_85_m_s))
            cells += [each.speeds, *speeds, each.longest_queue_vehicles, rounded(each.longest_queue_m)]
    return cells


def _hours(site: SiteReport) -> Rows:
    codes = Codes(site.movements)
    return (row for hour in site.hours for _, row in _volumes(hour, codes))


def _peaks(site: SiteReport) -> Rows:
    for peak in site.peaks:
        hour = [peak.half, peak.start, peak.end, rounded(peak.watched_s), peak.counted_quarters, peak.basis]
        volume = map(rounded, (peak.vehicles, peak.low, peak.high))
        yield [
            *hour,
            TOTAL,
            *volume,
            rounded(peak.factor, 3),
            rounded(peak.heavy_share, 1, 100),
            peak.unassigned,
        ]
        for code, vehicles in peak.movements.items():
            yield [*hour, code, rounded(vehicles), *[None] * 5]


def _approaches(site: SiteReport) -> Rows:
    for each in site.seen.approaches:
        speeds = (rounded(speed, 1, KM_H_PER_M_S) for speed in (each.mean_speed_m_s, each.speed_85_m_s))
        seen = [rounded(site.seen.watched_s), each.approach, each.vehicles, rounded(each.heavy_share, 1, 100)]
        yield [*seen, each.speeds, *speeds, each.longest_queue_vehicles, rounded(each.longest_queue_m)]


def _comparison(site: SiteReport) -> Rows:
    if not (found := site.comparison):
        return
    for hour in found.hours:
        dates = "same date"
        if not found.same_dates:
            dates = f"other dates: {found.reference_dates[0]} to {found.reference_dates[-1]}"
        volumes = map(rounded, (hour.vehicles, hour.reference_vehicles, hour.error_pct))
        own = [hour.start, level_of(hour.part), hour.part, hour.basis]
        yield [*own, *volumes, rounded(hour.geh, 2), found.reference_site, dates]


_PEAK = ("peak", "start", "end", "watched_s", "counted_quarters", "basis", "part", "vehicles", "low", "high")
_ERRORS = ("vehicles", "reference_vehicles", "error_pct", "geh", "reference_site", "reference_dates")
_TABLES: dict[TableName, tuple[Sequence[str], Callable[[SiteReport], Rows]]] = {
    "quarters": ((*_VOLUME, *_SEEN, *_FIGURES), _quarters),
    "hours": (_VOLUME, _hours),
    "peaks": ((*_PEAK, "factor", "heavy_pct", "unassigned"), _peaks),
    "approaches": (("watched_s", "approach", "seen", "heavy_pct", *_FIGURES), _approaches),
    "comparison": (("start", "level", "part", "basis", *_ERRORS), _comparison),
}
