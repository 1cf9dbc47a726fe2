"""cgrdqn inspect sites and cgrdqn inspect fleet: how a list of sites or drones is read."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cgrdqn.inputs.tables.options import FLEET_ROLES, SITE_ROLES, ListOptions
from cgrdqn_cli import count_options
from cgrdqn_cli.reading_summary import add_outcome, summary_grid
from cgrdqn_cli.terminal import JsonFlag, print_json, print_table, results

if TYPE_CHECKING:
    from cgrdqn.inputs.tables.listing import ListReading


def sites(
    file: Annotated[Path, typer.Argument(help="Sites as GeoJSON, CSV or xlsx.", metavar="FILE")],
    column: Annotated[list[str] | None, count_options.column_option(SITE_ROLES)] = None,
    crs: count_options.CrsOption = None,
    sheet: count_options.SheetOption = None,
    decimal: count_options.DecimalOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Show the sites in a list of sites, the columns used and the rows skipped."""
    from cgrdqn.inputs.sites import read_sites

    columns = count_options.single_columns(column, SITE_ROLES)
    found = read_sites(file, ListOptions(columns, encoding, sheet, crs, decimal))
    _show(found.reading, "sites", [site.model_dump() for site in found.sites], as_json)


def fleet(
    file: Annotated[Path, typer.Argument(help="Drones as CSV or xlsx.", metavar="FILE")],
    column: Annotated[list[str] | None, count_options.column_option(FLEET_ROLES)] = None,
    crs: count_options.CrsOption = None,
    sheet: count_options.SheetOption = None,
    decimal: count_options.DecimalOption = None,
    encoding: count_options.EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Show the drones in a fleet list, the columns used and the rows skipped."""
    from cgrdqn.inputs.fleet import read_fleet

    columns = count_options.single_columns(column, FLEET_ROLES)
    found = read_fleet(file, ListOptions(columns, encoding, sheet, crs, decimal))
    _show(found.reading, "drones", [asdict(drone) for drone in found.drones], as_json)


def _show(reading: "ListReading", kind: str, entries: list[dict[str, Any]], as_json: bool) -> None:
    from cgrdqn.inputs.tables.cells import quoted

    if as_json:
        print_json({kind: entries, "reading": asdict(reading), "skipped_rows": reading.skipped_rows})
        return
    entries = [entry | {"legs": float(len(entry["legs"]))} if "legs" in entry else entry for entry in entries]
    print_table([list(entries[0]), *([*map(_cell, entry.values())] for entry in entries)])
    grid = summary_grid()
    grid.add_row(kind, f"{len(entries):,}")
    grid.add_row("layout", reading.source)
    for role, name in reading.columns.items():
        grid.add_row(f"{role} from", quoted(name))
    add_outcome(grid, reading, "feature" if reading.source == "GeoJSON" else "row")
    results.print(grid)


def _cell(value: str | float | tuple[str, ...] | None) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    return "+".join(value) if isinstance(value, tuple) else value or "-"
