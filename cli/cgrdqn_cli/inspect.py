"""cgrdqn inspect: how an input file is read."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from cgrdqn_cli.count_options import (
    ColumnOption,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    IntervalOption,
    PositionOption,
    count_options,
)
from cgrdqn_cli.terminal import JsonFlag, print_json, printable, results

if TYPE_CHECKING:
    from cgrdqn.inputs.counts import Counts, SiteCounts

app = typer.Typer(help="Show how an input file is read.", no_args_is_help=True)

_ROWS_SHOWN = 8


@app.command()
def counts(
    file: Annotated[Path, typer.Argument(help="A CSV file of traffic counts.", metavar="FILE")],
    column: ColumnOption = None,
    date_order: DateOrderOption = None,
    position: PositionOption = None,
    decimal: DecimalOption = None,
    interval_min: IntervalOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Show the sites in a file of traffic counts, the columns used and the rows skipped."""
    from cgrdqn.inputs.counts import read_counts

    found = read_counts(file, count_options(column, date_order, position, decimal, interval_min, encoding))
    if as_json:
        span = {"start": found.start.isoformat(), "end": found.end.isoformat()}
        print_json(asdict(found) | span | {"skipped_rows": found.skipped_rows})
    else:
        results.print(_site_table(found.sites), "", _summary(found), sep="\n")


def _summary(found: "Counts") -> Table:
    from cgrdqn.inputs.table import quoted

    reading = found.reading
    shape = "a column per interval" if reading.wide else "a row per interval"
    minutes = ", ".join(f"{each:g}" for each in sorted({site.interval_min for site in found.sites}))
    grid = Table.grid(Column(style="bold"), Column(overflow="fold"), padding=(0, 2))
    grid.add_row("sites", f"{len(found.sites):,}")
    grid.add_row("vehicles", f"{sum(site.vehicles for site in found.sites):,}")
    grid.add_row("period", f"{found.start:%Y-%m-%d %H:%M} to {found.end:%Y-%m-%d %H:%M}, every {minutes} min")
    grid.add_row("layout", f"{shape}, split by {reading.separator}, header in row {reading.header_row}")
    for role, names in reading.columns.items():
        grid.add_row(f"{role} from", quoted(*names, most=6))
    if reading.unused_columns:
        grid.add_row("not used", quoted(*reading.unused_columns))
    grid.add_row("rows", f"{reading.rows:,}, of which {found.skipped_rows:,} skipped")
    for reason, rows in reading.skipped.items():
        more = f" and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
        grid.add_row("skipped", f"{reason}: row {', '.join(map(str, rows[:_ROWS_SHOWN]))}{more}")
    for note in reading.notes:
        grid.add_row("note", note)
    return grid


def _site_table(sites: "list[SiteCounts]") -> Table:
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("lat", "lon", "vehicles", "peak/h"))
    day = Column("typical day, 0-23 h", no_wrap=True)
    table = Table(Column("site", overflow="fold"), *numbers, day, box=None, pad_edge=False)
    for site in sites:
        peak_vph = max((vph for vph in site.hourly_vph if vph is not None), default=None)
        table.add_row(
            printable(site.id),
            *("-" if degrees is None else f"{degrees:.5f}" for degrees in (site.lat, site.lon)),
            f"{site.vehicles:,}",
            "-" if peak_vph is None else f"{peak_vph:,.0f}",
            _sparkline(site.hourly_vph, peak_vph or 1),
        )
    return table


def _sparkline(hourly_vph: tuple[float | None, ...], peak_vph: float) -> str:
    bars = "_.:-=+*#" if results.options.ascii_only else "▁▂▃▄▅▆▇█"
    return "".join("?" if vph is None else bars[round(7 * vph / peak_vph)] for vph in hourly_vph)
