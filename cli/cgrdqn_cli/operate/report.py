"""cgrdqn report: turning counts, peak hours and diagrams, in the forms that engineers use."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from cgrdqn.errors import InputError
from cgrdqn.protocol.counting.count_report import CountReport, Form, ReportOutline, Side, TableName
from cgrdqn_cli import count_options, terminal
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, UrlOption, connect, moment

_FORMS: dict[str, Form] = {
    ".html": "html",
    ".htm": "html",
    ".xlsx": "xlsx",
    ".utdf.csv": "utdf",
    ".utdf": "utdf",
    ".csv": "csv",
    ".json": "json",
    ".xml": "sumo",
}
_PATIENCE_S = 600


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


NetworkOption = Annotated[
    Path | None, _option("--network", "FILE", "A SUMO network, in which to find the legs' edges.")
]


def report(
    fleet: FleetOption,
    out: Annotated[
        list[Path] | None,
        _option("--out", "FILE", "Write .html, .xlsx, .csv, .json, .utdf.csv or SUMO's .xml; repeatable."),
    ] = None,
    form: Annotated[Form | None, _option("--format", None, "The form, whatever the file's suffix.")] = None,
    site: Annotated[list[str] | None, _option("--site", "ID", "Repeatable. Default: every site.")] = None,
    date: Annotated[str | None, _option("--date", "YYYY-MM-DD", "One local day.")] = None,
    since: Annotated[
        str | None,
        _option(
            "--since", "TIME", "A day, a time in the fleet's zone, or 2h for 2h ago. Default: the last day."
        ),
    ] = None,
    until: Annotated[
        str | None, _option("--until", "TIME", "Likewise. A day is included. Default: now.")
    ] = None,
    compare: Annotated[
        Path | None, _option("--compare", "FILE", "A count file, against which to give the error and GEH.")
    ] = None,
    alias: Annotated[
        list[str] | None,
        _option("--alias", "SITE=ID", "A site's id in that file, and its INTID; repeatable."),
    ] = None,
    network: NetworkOption = None,
    with_estimates: Annotated[
        bool,
        _option("--with-estimates", None, "Put estimates in UTDF and SUMO's files, which cannot mark them."),
    ] = False,
    table: Annotated[
        TableName | None,
        _option("--table", None, "For CSV. Default: quarters, or comparison with --compare."),
    ] = None,
    drives_on: Annotated[
        Side | None, _option("--drives-on", None, "For the diagrams. Default: as in the site's country.")
    ] = None,
    url: UrlOption = LOCAL_URL,
    as_json: terminal.JsonFlag = False,
    column: count_options.ColumnOption = None,
    file_date: Annotated[str | None, count_options.FILE_DATE] = None,
    date_order: count_options.DateOrderOption = None,
    decimal: count_options.DecimalOption = None,
    interval_min: count_options.IntervalOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    sheet: count_options.SheetOption = None,
    crs: count_options.CrsOption = None,
) -> None:
    """Report turning counts, peak hours, speeds and queues, as a page, a workbook, CSV, UTDF or for SUMO."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.files import write_together
    from cgrdqn.reporting.comparison import compared
    from cgrdqn.reporting.forms import WriteOptions, json_pieces, parse_aliases, write
    from cgrdqn.reporting.period import check_size, most_site_days
    from cgrdqn.reporting.reference import read_reference
    from cgrdqn.reporting.spool import gathered, put_aside
    from cgrdqn_cli.operate.report_summary import print_summary

    forms = {path: form or form_of(path) for path in out or ()}
    if form and not forms:
        raise InputError("--format needs --out FILE")
    if kept := {path.resolve() for path in forms} & {path.resolve() for path in (compare, network) if path}:
        raise InputError(f"--out would write over {kept.pop()}, which is read")
    reading = count_options.parse(
        column, date_order, None, decimal, interval_min, encoding, sheet, None, crs, file_date
    )
    query = {"site": site, "date": date, "since": _time(since), "until": _time(until)}
    service, route = connect(url), f"{fleet_path(fleet)}/report"
    outline = service.once("GET", _asking(f"{route}/outline", query), None, ReportOutline, _PATIENCE_S)
    printed: Form = "json" if as_json else "html"
    for each_form in (*forms.values(), printed):
        most = most_site_days(each_form, table, is_compared=bool(compare))
        check_size(len(outline.sites), outline.since, outline.until, most)
    aliases = parse_aliases(alias or (), outline.sites)
    period = {"since": outline.since.isoformat(), "until": outline.until.isoformat(), "drives_on": drives_on}
    with TemporaryDirectory() as folder:
        parts = [Path(folder, str(at)) for at in range(len(outline.sites))]
        with terminal.notes.status("") as status:
            for number, (name, part) in enumerate(zip(outline.sites, parts, strict=True), 1):
                status.update(f"Waiting for site {number} of {len(parts)}")
                one_site = _asking(route, period | {"site": name})
                put_aside(service.once("GET", one_site, None, CountReport, _PATIENCE_S), part)
            status.update("Writing the report")
            found = gathered(parts)
            if compare:
                reference = read_reference(compare, replace(reading, timezone=found.timezone))
                found = compared(found, reference, aliases)
            options = WriteOptions(table, with_estimates, aliases, network)
            written = {path: write(found, form, options) for path, form in forms.items()}
        write_together({path: each.content for path, each in written.items()})
        if as_json:
            sys.stdout.writelines(chain(json_pieces(found), "\n"))
        else:
            print_summary(found)
    for file, each in written.items():
        terminal.print_line(f"Wrote {file}.", terminal.notes)
        for note in each.notes:
            terminal.print_line(f"  {note}", terminal.notes)


def form_of(path: Path, option: str = "--out", advice: str = "; or give --format") -> Form:
    for suffix, form in _FORMS.items():
        if path.name.lower().endswith(suffix):
            return form
    advice = "; write .html and print it" if path.suffix.lower() == ".pdf" else advice
    raise InputError(f"{option} {path}: expected a name that ends in {', '.join(_FORMS)}{advice}")


def _asking(route: str, query: Mapping[str, object]) -> str:
    return f"{route}?{urlencode({name: value for name, value in query.items() if value}, doseq=True)}"


def _time(text: str | None) -> str | None:
    """Return a day or a time as it is, since only the service knows its zone, and "2h" as a time."""
    return moment(text).isoformat() if text and not re.match(r"\d{4}-", text) else text
