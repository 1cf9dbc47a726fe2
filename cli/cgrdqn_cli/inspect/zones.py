"""cgrdqn inspect zones: how a file of zones is read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn_cli.terminal import JsonFlag, print_json, print_line, print_table

if TYPE_CHECKING:
    from cgrdqn.model.zones import Zone


def zones(
    file: Annotated[Path, typer.Argument(help="ED-269, ED-318 or GeoJSON polygons.", metavar="FILE")],
    elevation_m: Annotated[
        float | None, typer.Option(min=-500, max=6_000, help="The ground's height above the sea.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the volumes that sorties keep out of, and when each is in force."""
    from cgrdqn.inputs.zones.reader import read_zones

    found = read_zones(file, elevation_m)
    if as_json:
        print_json({"zones": [zone.model_dump(mode="json") for zone in found.zones], "notes": found.notes})
        return
    print_table([["zone", "floor m", "ceiling m", "in force"], *map(_row, found.zones)])
    for note in found.notes:
        print_line(note)


def _row(zone: "Zone") -> list[str]:
    dates = [
        f"{word} {at:%Y-%m-%d %H:%M %Z}" for word, at in (("from", zone.since), ("until", zone.until)) if at
    ]
    when = ", ".join([*dates, *["at set hours"] * bool(zone.daily)]) or "always"
    return [
        zone.name,
        f"{zone.floor_m:.0f}",
        "none" if zone.ceiling_m is None else f"{zone.ceiling_m:.0f}",
        when,
    ]
