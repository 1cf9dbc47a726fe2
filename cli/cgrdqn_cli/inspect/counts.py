"""cgrdqn inspect counts: how a count file is read."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Column, Table

from cgrdqn.inputs.counts.options import Role
from cgrdqn_cli import count_options
from cgrdqn_cli.reading_summary import add_outcome, summary_grid
from cgrdqn_cli.terminal import JsonFlag, print_json, printable, results

if TYPE_CHECKING:
    from cgrdqn.inputs.counts.reader import CountFile, SiteCounts


def counts(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file of traffic counts.", metavar="FILE")],
    column: count_options.ColumnOption = None,
    date: count_options.DateOption = None,
    date_order: count_options.DateOrderOption = None,
    position: count_options.PositionOption = None,
    decimal: count_options.DecimalOption = None,
    interval_min: count_options.IntervalOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    sheet: count_options.SheetOption = None,
    timezone: count_options.TimezoneOption = None,
    crs: count_options.CrsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the sites in a file of traffic counts, the columns used and the rows skipped."""
    from cgrdqn.inputs.counts.reader import read_counts

    options = count_options.parse(
        column, date_order, position, decimal, interval_min, encoding, sheet, timezone, crs, date
    )
    with count_options.reading_progress(file) as progress:
        found = read_counts(file, options, progress=progress)
    if as_json:
        span = {"start": found.start.isoformat(), "end": found.end.isoformat()}
        print_json(asdict(found) | span | {"skipped_rows": found.reading.skipped_rows})
    else:
        results.print(_site_table(found.sites), "", _summary(found), sep="\n")


def _summary(found: "CountFile") -> Table:
    from cgrdqn.inputs.tables.cells import quoted

    reading = found.reading
    shape = "a column per interval" if reading.wide else "a row per interval"
    if Role.VEHICLE in reading.columns:
        shape = "a row per vehicle"
    minutes = ", ".join(f"{each:g}" for each in sorted({site.interval_min for site in found.sites}))
    grid = summary_grid()
    grid.add_row("sites", f"{len(found.sites):,}")
    grid.add_row("vehicles", f"{sum(site.vehicles for site in found.sites):,}")
    grid.add_row("period", f"{found.start:%Y-%m-%d %H:%M} to {found.end:%Y-%m-%d %H:%M}, every {minutes} min")
    source = f"sheet {quoted(reading.sheet)}" if reading.sheet else f"split by {reading.separator}"
    grid.add_row("layout", f"{shape}, {source}, header in row {reading.header_row}")
    for role, names in reading.columns.items():
        grid.add_row(f"{role} from", quoted(*names, most=6))
    add_outcome(grid, reading)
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
            f"mean {site.mean_vph:,.0f}/h"
            if peak_vph is None
            else _sparkline(site.hourly_vph, peak_vph or 1),
        )
    return table


def _sparkline(hourly_vph: tuple[float | None, ...], peak_vph: float) -> str:
    bars = "_.:-=+*#" if results.options.ascii_only else "▁▂▃▄▅▆▇█"
    return "".join("?" if vph is None else bars[round(7 * vph / peak_vph)] for vph in hourly_vph)
