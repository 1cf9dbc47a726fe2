"""cgrdqn inspect sites and cgrdqn inspect fleet: how a list of sites or drones is read."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.inputs.tables.list_options import FLEET_ROLES, SITE_ROLES, ListOptions
from cgrdqn_cli.count_options import (
    CrsOption,
    DecimalOption,
    EncodingOption,
    SheetOption,
    column_option,
    single_columns,
)
from cgrdqn_cli.reading_summary import add_outcome, summary_grid
from cgrdqn_cli.terminal import JsonFlag, print_json, print_table, results

if TYPE_CHECKING:
    from cgrdqn.inputs.fleet import FleetDrone, FleetFile
    from cgrdqn.inputs.sites import Site, SitesFile


def sites(
    file: Annotated[Path, typer.Argument(help="Sites as GeoJSON, CSV or xlsx.", metavar="FILE")],
    column: Annotated[list[str] | None, column_option(SITE_ROLES)] = None,
    crs: CrsOption = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Show the sites in a list of sites, the columns used and the rows skipped."""
    from cgrdqn.inputs.sites import read_sites

    found = read_sites(file, ListOptions(single_columns(column, SITE_ROLES), encoding, sheet, crs, decimal))
    _report(found, "sites", found.sites, as_json)


def fleet(
    file: Annotated[Path, typer.Argument(help="Drones as CSV or xlsx.", metavar="FILE")],
    column: Annotated[list[str] | None, column_option(FLEET_ROLES)] = None,
    crs: CrsOption = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Show the drones in a fleet list, the columns used and the rows skipped."""
    from cgrdqn.inputs.fleet import read_fleet

    found = read_fleet(file, ListOptions(single_columns(column, FLEET_ROLES), encoding, sheet, crs, decimal))
    _report(found, "drones", found.drones, as_json)


def _report(
    found: "SitesFile | FleetFile", what: str, things: "Sequence[Site | FleetDrone]", as_json: bool
) -> None:
    from cgrdqn.inputs.tables.cells import quoted

    if as_json:
        print_json(asdict(found) | {"skipped_rows": found.skipped_rows})
        return
    print_table([[field.name for field in fields(things[0])], *([*map(_shown, astuple(t))] for t in things)])
    grid = summary_grid()
    grid.add_row(what, f"{len(things):,}")
    grid.add_row("layout", found.reading.source)
    for role, name in found.reading.columns.items():
        grid.add_row(f"{role} from", quoted(name))
    add_outcome(grid, found.reading, "feature" if found.reading.source == "GeoJSON" else "row")
    results.print(grid)


def _shown(value: str | float | tuple[str, ...] | None) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    return "+".join(value) if isinstance(value, tuple) else value or "-"
