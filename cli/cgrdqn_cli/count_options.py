"""The options of every command that reads a count file."""

from typing import Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.inputs.count_options import CountOptions, DateOrder, DecimalMark, Role


def _option(name: str, help: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Reading the count file")


ColumnOption = Annotated[
    list[str] | None,
    _option("--column", f"Say what a column means; repeatable. Roles: {', '.join(Role)}.", "ROLE=NAME"),
]
DateOrderOption = Annotated[DateOrder | None, _option("--date-order", "How to read a date like 01/02/2024.")]
PositionOption = Annotated[
    str | None, _option("--position", "Where the site is, if the file does not say.", "LAT,LON")
]
DecimalOption = Annotated[DecimalMark | None, _option("--decimal", "The decimal mark in a count like 1.234.")]
IntervalOption = Annotated[
    int | None, _option("--interval-min", "Minutes that one count covers, if its times do not show it.")
]
EncodingOption = Annotated[str, _option("--encoding", "The text encoding, such as cp1252 or utf-16.")]


def count_options(
    column: list[str] | None = None,
    date_order: DateOrder | None = None,
    position: str | None = None,
    decimal: DecimalMark | None = None,
    interval_min: int | None = None,
    encoding: str = "utf-8",
) -> CountOptions:
    place = None if position is None else _parse_position(position)
    return CountOptions(_parse_columns(column or []), date_order, place, decimal, interval_min, encoding)


def _parse_columns(pairs: list[str]) -> dict[Role, tuple[str, ...]]:
    columns: dict[Role, tuple[str, ...]] = {}
    for pair in dict.fromkeys(pairs):
        word, _, name = (text.strip() for text in pair.partition("="))
        if not name or word.lower() not in list(Role):
            raise InputError(f"--column: expected ROLE=NAME with a role of {', '.join(Role)}; got {pair!r}")
        role = Role(word.lower())
        columns[role] = (*columns.get(role, ()), name)
    return columns


def _parse_position(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--position: expected LAT,LON such as 44.96,-93.2; got {text!r}") from None
    return lat, lon
