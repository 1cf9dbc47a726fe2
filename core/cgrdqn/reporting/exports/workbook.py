"""The report as a workbook: a summary, a sheet of turning counts for each site, and the flat tables."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from xlsxwriter import Workbook

from cgrdqn.protocol.counting.count_report import CountReport, SiteReport, TableName
from cgrdqn.reporting import words
from cgrdqn.reporting.movements import Codes, shown_movements
from cgrdqn.reporting.tables import report_table, rounded

_TABLE_SHEETS: dict[TableName, str] = {
    "peaks": "Peak hours",
    "approaches": "Approaches",
    "comparison": "Comparison",
    "hours": "Hours",
    "quarters": "Classes and speeds",
}
_LOOKS: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 14},
    "heading": {"bold": True},
    "header": {"bold": True, "bg_color": "#EEF1F4", "bottom": 1, "text_wrap": True, "align": "center"},
    "plain": {},
    "peak": {"bold": True, "bg_color": "#E3EEF8"},
    "estimated": {"italic": True, "font_color": "#7A4A00"},
    "unknown": {"font_color": "#56606B"},
}


class _Sheet:
    """A worksheet, written row by row. A string is always written as text, whatever it looks like."""

    def __init__(self, book: Workbook, name: str, report: CountReport, title: str) -> None:
        self._sheet, self._row = book.add_worksheet(name), 0
        self._looks = {look: book.add_format(style) for look, style in _LOOKS.items()}
        time = {"num_format": "yyyy-mm-dd hh:mm", "align": "left"}
        self._times = {look: book.add_format(style | time) for look, style in _LOOKS.items()}
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        self._sheet.set_footer("&L&A&RPage &P of &N")
        self.add([title], "title")
        self.add([f"{words.period(report)}. {words.SIMULATED if report.simulated else ''}".strip()])

    def add(self, cells: Iterable[object], look: str = "plain") -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, datetime):
                self._sheet.write_datetime(self._row, column, cell.replace(tzinfo=None), self._times[look])
            elif isinstance(cell, str):
                self._sheet.write_string(self._row, column, words.legible(cell), self._looks[look])
            elif cell is not None:
                self._sheet.write_number(self._row, column, cell, self._looks[look])
        self._row += 1

    def add_header(self, names: Sequence[str], widths: Sequence[int], is_kept_in_view: bool = True) -> None:
        self.add([])
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width)
        if is_kept_in_view:
            self._sheet.freeze_panes(self._row + 1, 1)
            self._sheet.repeat_rows(self._row)
        self._sheet.set_row(self._row, 32)
        self.add(names, "header")


def write_workbook(report: CountReport) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"constant_memory": True}) as book:
        _add_summary(_Sheet(book, "Summary", report, f"Traffic count report: fleet {report.fleet}"), report)
        for number, site in enumerate(report.sites, 1):
            _add_counts(_Sheet(book, _sheet_name(number, site), report, site.title), site)
        for table, name in _TABLE_SHEETS.items():
            if table != "comparison" or any(site.comparison for site in report.sites):
                _add_table(_Sheet(book, name, report, name), report, table)
    return content.getvalue()


def _sheet_name(number: int, site: SiteReport) -> str:
    """Return a name that Excel allows. The number keeps it apart from every other."""
    name = f"{number} " + re.sub(r"[\[\]:*?/\\']", " ", words.legible(site.title))
    return name.encode("utf-16-le")[:62].decode("utf-16-le", "ignore").strip()


def _add_summary(sheet: _Sheet, report: CountReport) -> None:
    watched = ["Watched, s", "Vehicles seen", "Unassigned", "Heavy, %"]
    quarters = ["Quarter-hours counted", "Quarter-hours estimated", "Quarter-hours unknown"]
    sheet.add_header(["Site", "Id", "Latitude", "Longitude", *watched, *quarters], [36, 17, *[14] * 8], False)
    for site in report.sites:
        seen, place = site.seen, [site.title, site.site.id, site.site.lat, site.site.lon]
        figures = [seen.vehicles, seen.unassigned if site.bins else None, rounded(seen.heavy_share, 1, 100)]
        sheet.add([*place, round(seen.watched_s), *figures, *words.bases(site).values()])
    if any(site.peaks for site in report.sites):
        sheet.add_header(
            ["Site", "Peak hour from", "Peak", "Basis", "Vehicles", "PHF", "Heavy, %"], [], False
        )
    for site in report.sites:
        for peak in site.peaks:
            figures = [rounded(peak.vehicles, 0), rounded(peak.factor, 2), rounded(peak.heavy_share, 1, 100)]
            sheet.add([site.title, peak.start, peak.half, peak.basis, *figures], _look(peak.basis))
    comparisons = [(site.title, site.comparison) for site in report.sites if site.comparison]
    if comparisons:
        errors = ["Hourly volumes", "Error, %", "Bias, %", "Mean GEH", "GEH under 5, %"]
        sheet.add_header(["Against the count file", "Level", "Basis", *errors], [], False)
    for title, comparison in comparisons:
        sheet.add([title, comparison.note])
        for each in comparison.agreement:
            figures = [rounded(each.error_pct), rounded(each.bias_pct), rounded(each.mean_geh, 2)]
            share = rounded(each.geh_under_5_share, 1, 100)
            sheet.add([title, each.level, each.basis, each.volumes, *figures, share], _look(each.basis))
    sheet.add([])
    sheet.add(["How to read this report"], "heading")
    for term, meaning in (words.METHOD | (words.COMPARISON_METHOD if comparisons else {})).items():
        for line, sentence in enumerate(re.split(r"(?<=\.) ", meaning)):
            sheet.add([None if line else term, sentence])


def _add_counts(sheet: _Sheet, site: SiteReport) -> None:
    codes, bins = Codes(site.movements), {each.start: each for each in site.bins}
    columns = [movement.code for movement in shown_movements(site)]
    totals = ["Total", "90 % low", "90 % high", "Watched, s", "Seen", "Unassigned"]
    sheet.add_header(
        ["From", "UTC offset", "Basis", *columns, *totals], [17, 8, 10, *[7] * len(columns), *[11] * 6]
    )
    peaks = [peak for peak in site.peaks if peak.basis == "counted"]
    for quarter in site.quarters:
        volumes, total, counted = codes.volumes(quarter), quarter.total, bins.get(quarter.start)
        figures = [*(volumes[code].vehicles for code in columns), total.vehicles, total.low, total.high]
        seen = [counted.vehicles, counted.unassigned] if counted else []
        is_peak = any(peak.start <= quarter.start < peak.end for peak in peaks)
        row = [quarter.start, _offset(quarter.start), total.basis, *map(rounded, figures)]
        sheet.add([*row, round(quarter.watched_s), *seen], "peak" if is_peak else _look(total.basis))


def _add_table(sheet: _Sheet, report: CountReport, name: TableName) -> None:
    """Add a flat table. Excel's times have no zone, so their offset gets a column."""
    table = report_table(report, name)
    has_times = "start" in table.columns
    names = [column.replace("_", " ") for column in table.columns] + ["UTC offset"] * has_times
    sheet.add_header(names, [{"name": 28, "start": 17, "end": 17}.get(column, 12) for column in names])
    for row in table.rows:
        cells: dict[str, Any] = dict(zip(table.columns, row, strict=True))
        sheet.add([*row, _offset(cells["start"]) if has_times else None], _look(cells.get("basis")))


def _look(basis: str | None) -> str:
    return basis if basis in ("estimated", "unknown") else "plain"


def _offset(time: datetime) -> str:
    return time.isoformat()[-6:]
