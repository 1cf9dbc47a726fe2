"""The heavy steps of counts and reports, for a child process. Bins travel as JSON, and reports in files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from cgrdqn.errors import InputError, NotFoundError
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import BinList, DrawnReport, HalfDay, Side
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.protocol.tables import csv_lines
from cgrdqn.reporting import build_report, write
from cgrdqn.reporting.comparison import compared
from cgrdqn.reporting.diagram import diagram
from cgrdqn.reporting.exports.plain_counts import Written
from cgrdqn.reporting.forms import WriteOptions, parse_aliases
from cgrdqn.reporting.period import local
from cgrdqn.reporting.reference import read_reference
from cgrdqn.reporting.spool import gathered, put_aside
from cgrdqn.reporting.summaries import busiest
from cgrdqn.reporting.tables import bins_table
from cgrdqn_service.queries.count_options import ReportQuery, ReportWithFileQuery

BINS = TypeAdapter(list[CountBin])


@dataclass(frozen=True)
class Scope:
    fleet: str
    simulated: bool
    zone: ZoneInfo
    since: datetime
    until: datetime
    now: datetime


def write_bins(scope: Scope, pages: Sequence[bytes], form: str) -> bytes:
    bins = [each.model_copy(update={"start": local(each.start, scope.zone)}) for each in _bins(pages)]
    found = BinList(
        simulated=scope.simulated, timezone=scope.zone.key, since=scope.since, until=scope.until, bins=bins
    )
    return (found.model_dump_json() if form == "json" else "".join(csv_lines(bins_table(found)))).encode()


def report_on(scope: Scope, site: WatchedSite, pages: Sequence[bytes], side: Side | None, path: Path) -> None:
    """Put one site's report aside at `path`."""
    period = scope.since, scope.until, scope.zone
    report = build_report(
        [site], _bins(pages), *period, fleet=scope.fleet, simulated=scope.simulated, now=scope.now, side=side
    )
    put_aside(report, path)


def draw(one_site: Path, half: HalfDay | None) -> bytes:
    report = gathered([one_site])
    (site,) = report.sites
    if not (summary := busiest(site, half) if half else site.seen):
        raise NotFoundError(f"the period has no {half} peak: that needs four quarter-hours with volumes")
    return diagram(site, summary, report.timezone, report.simulated).encode()


def write_drawn(one_site: Path) -> bytes:
    report = gathered([one_site])
    (site,) = report.sites
    summaries = {"seen": site.seen, "morning": busiest(site, "morning"), "evening": busiest(site, "evening")}
    diagrams = {
        name: diagram(site, summary, report.timezone, report.simulated)
        for name, summary in summaries.items()
        if summary and summary.basis != "unknown"
    }
    whole = report.model_copy(update={"sites": [site]})
    return DrawnReport.model_validate({"report": whole, "diagrams": diagrams}).model_dump_json().encode()


def write_report(by_site: Sequence[Path], query: ReportQuery, file: bytes | None) -> Written:
    """Return the sites' reports as one. `file` is a SUMO network for that form, and else a count file."""
    report = gathered(by_site)
    aliases = parse_aliases(query.alias, [each.site.id for each in report.sites]) if query.alias else {}
    with TemporaryDirectory() as folder:
        path, network = Path(folder, "body"), None
        try:
            if file is not None and isinstance(query, ReportWithFileQuery):
                path.write_bytes(file)
                if query.format == "sumo":
                    network = path
                else:
                    reading = CountOptions(
                        date_order=query.date_order,
                        sheet=query.sheet,
                        encoding=query.encoding,
                        timezone=report.timezone,
                    )
                    report = compared(report, read_reference(path, reading), aliases)
            return write(
                report, query.format, WriteOptions(query.table, query.with_estimates, aliases, network)
            )
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the file")) from None


def _bins(pages: Sequence[bytes]) -> list[CountBin]:
    return [each for page in pages for each in BINS.validate_json(page)]
