"""Writing a report in each of its forms."""

import codecs
import io
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.protocol.counting.count_report import CountReport, Form, TableName
from cgrdqn.protocol.tables import csv_lines
from cgrdqn.reporting.exports.page import write_page
from cgrdqn.reporting.exports.plain_counts import Written
from cgrdqn.reporting.exports.sumo import write_sumo
from cgrdqn.reporting.exports.sumo_network import Network
from cgrdqn.reporting.exports.utdf import write_utdf
from cgrdqn.reporting.exports.workbook import write_workbook
from cgrdqn.reporting.tables import report_table


@dataclass(frozen=True)
class WriteOptions:
    table: TableName | None = None
    """The one that a CSV file holds. Default: the comparison if there is one, or else the quarter-hours."""
    with_estimates: bool = False
    """Whether UTDF and SUMO's counts hold estimates, which they cannot mark."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Sites' ids in the user's own files."""
    network: Path | None = None
    """A SUMO network, in which to find the legs' edges."""


def write(report: CountReport, form: Form, options: WriteOptions = WriteOptions()) -> Written:
    match form:
        case "json":
            return Written(_joined(json_pieces(report), "utf-8"), [])
        case "html":
            return Written(write_page(report).encode(), [])
        case "xlsx":
            return Written(write_workbook(report), [])
        case "csv":
            is_compared = any(site.comparison for site in report.sites)
            if options.table == "comparison" and not is_compared:
                raise InputError("the comparison table needs a count file to compare with")
            table = report_table(report, options.table or ("comparison" if is_compared else "quarters"))
            # Without the byte order mark, Excel garbles names that are not ASCII.
            return Written(_joined(csv_lines(table), "utf-8-sig"), [])
        case "utdf":
            return write_utdf(report, options.with_estimates, options.aliases)
        case "sumo":
            network = Network(options.network, [s.site for s in report.sites]) if options.network else None
            return write_sumo(report, options.with_estimates, network)


def json_pieces(report: CountReport) -> Iterator[str]:
    """Yield the report as JSON, a site at a time. It is ASCII, so that a terminal can show it."""
    yield report.model_dump_json(exclude={"sites"}, ensure_ascii=True).removesuffix("}") + ',"sites":['
    for at, site in enumerate(report.sites):
        yield "," * bool(at) + site.model_dump_json(ensure_ascii=True)
    yield "]}"


def _joined(pieces: Iterable[str], encoding: str) -> bytes:
    content = io.BytesIO()
    content.writelines(codecs.iterencode(pieces, encoding))
    return content.getvalue()


def parse_aliases(pairs: Iterable[str], site_ids: Collection[str]) -> dict[str, str]:
    """Return aliases by site, from pairs written SITE=ID. Either may itself hold an equals sign."""
    aliases = {}
    for pair in pairs:
        site = max((site for site in site_ids if pair.startswith(f"{site}=")), key=len, default=None)
        if site is None or not pair[len(site) + 1 :]:
            raise InputError(f"alias: expected SITE=ID, with a site of the report; got {quoted(pair)}")
        aliases[site] = pair[len(site) + 1 :]
    return aliases
