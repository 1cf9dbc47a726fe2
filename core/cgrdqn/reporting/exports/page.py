"""The report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from cgrdqn.protocol.counting.count_report import CountReport, Movement, SiteReport, Summary
from cgrdqn.protocol.counting.counts import BIN_S, PeriodVolumes
from cgrdqn.reporting import words
from cgrdqn.reporting.chart import chart
from cgrdqn.reporting.diagram import diagram
from cgrdqn.reporting.movements import Codes, shown_movements
from cgrdqn.reporting.summaries import busiest
from cgrdqn.reporting.templating import templates

_MOST_COLUMNS = 14
_LONGEST_BY_QUARTER = timedelta(hours=49)
"""A longer period is shown by the hour."""


class _Row(NamedTuple):
    """One period's volumes, or a run of periods whose volumes are unknown."""

    periods: list[PeriodVolumes]
    cells: list[str]
    unassigned: int
    seen: int
    is_peak: bool


def write_page(report: CountReport) -> str:
    by_quarter = report.until - report.since <= _LONGEST_BY_QUARTER
    period_s = BIN_S if by_quarter else 4 * BIN_S

    def section(site: SiteReport) -> dict[str, object]:
        periods = site.quarters if by_quarter else site.hours
        drawn: list[Summary] = [peak for half in ("morning", "evening") if (peak := busiest(site, half))]
        if len(drawn) < 2 and all(each.basis != "counted" for each in drawn):
            drawn.append(site.seen)
        days = [list(day) for _, day in groupby(periods, lambda period: period.start.date())]
        return {
            "site": site,
            "diagrams": [Markup(diagram(site, each, report.timezone, report.simulated)) for each in drawn],
            "chart": Markup(chart(periods, period_s)),
            "tables": [
                (columns, list(_rows(site, day, columns, period_s)))
                for columns in _column_sets(site)
                for day in days
            ],
        }

    page = templates("cgrdqn.reporting").get_template("page.html", globals={"busiest": busiest})
    return page.render(report=report, sections=map(section, report.sites), by_quarter=by_quarter)


def _column_sets(site: SiteReport) -> list[list[Movement]]:
    """Return the site's movements, in as many tables as it takes to fit the paper."""
    sets: list[list[Movement]] = [[]]
    for _, grouped in groupby(shown_movements(site), lambda movement: movement.approach):
        if len(sets[-1]) + len(own := list(grouped)) > _MOST_COLUMNS:
            sets.append([])
        sets[-1] += own
    return sets


def _rows(
    site: SiteReport, day: list[PeriodVolumes], columns: Sequence[Movement], period_s: int
) -> Iterator[_Row]:
    codes, bins = Codes(site.movements), {each.start: each for each in site.bins}
    peaks = [peak for peak in site.peaks if peak.basis == "counted" and period_s == BIN_S]
    for is_blank, run in groupby(
        day, lambda period: period.total.basis == "unknown" and not period.watched_s
    ):
        if is_blank:
            yield _Row(list(run), [], 0, 0, False)
            continue
        for period in run:
            starts = (period.start + timedelta(seconds=after_s) for after_s in range(0, period_s, BIN_S))
            own, volumes = [bins[start] for start in starts if start in bins], codes.volumes(period)
            yield _Row(
                [period],
                [words.volume(volumes[each.code].vehicles, volumes[each.code].basis) for each in columns],
                sum(each.unassigned for each in own),
                sum(each.vehicles for each in own),
                any(peak.start <= period.start < peak.end for peak in peaks),
            )
