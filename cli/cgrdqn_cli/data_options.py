"""The options of the commands that read weather or tracks."""

from typing import Annotated

import typer

from cgrdqn.errors import InputError


def _option(name: str, help: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Reading weather and tracks")


StationOption = Annotated[str | None, _option("--station", "Which station, if the file has several.", "ID")]
MonthOption = Annotated[
    str | None,
    _option("--month", "Of the earliest report, if they give only the day. Default: recent.", "YYYY-MM"),
]
OriginOption = Annotated[
    str | None, _option("--origin", "Where x = 0, y = 0 is, for tracks in metres.", "LAT,LON")
]
BicyclesFlag = Annotated[bool, _option("--bicycles", "Count the tracks' bicycles as vehicles.")]


def parse_origin(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        lat, lon = map(float, text.split(","))
        if abs(lat) <= 90 and abs(lon) <= 180:
            return lat, lon
    except ValueError:
        pass
    raise InputError(f"--origin: expected LAT,LON such as 52.43,13.54; got {text[:40]!r}")
