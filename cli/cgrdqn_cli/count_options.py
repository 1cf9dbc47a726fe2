"""The options of every command that reads a count file or another table."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables.options import DateOrder, DecimalMark
from cgrdqn_cli.terminal import notes

BIG_FILE_BYTES = {".xlsx": 1_000_000, ".gz": 1_000_000, ".csv": 10_000_000}
"""A file of this size or more gets a progress bar."""


def _option(name: str, help: str, metavar: str | None = None) -> object:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="Reading the file")


def column_option(roles: Sequence[str]) -> object:
    return _option(
        "--column", f"Say what a column means; repeatable. Roles: {', '.join(roles)}.", "ROLE=NAME"
    )


ColumnOption = Annotated[list[str] | None, column_option(list(Role))]
DateOrderOption = Annotated[DateOrder | None, _option("--date-order", "How to read a date like 01/02/2024.")]
DateOption = Annotated[
    str | None, _option("--date", "The day of the counts, if their rows do not say.", "YYYY-MM-DD")
]
FILE_DATE = _option("--file-date", "The day of its counts, if their rows do not say.", "YYYY-MM-DD")
"""For a command whose --date means something else."""
PositionOption = Annotated[
    str | None, _option("--position", "Where the site is, if the file does not say.", "LAT,LON")
]
DecimalOption = Annotated[
    DecimalMark | None, _option("--decimal", "The decimal mark in a number like 1.234.")
]
IntervalOption = Annotated[
    int | None, _option("--interval-min", "Minutes that one count covers, if its times do not show it.")
]
EncodingOption = Annotated[str, _option("--encoding", "The text encoding, such as cp1252 or utf-16.")]
SheetOption = Annotated[
    str | None, _option("--sheet", "The workbook's sheet, if several could be meant.", "NAME")
]
TimezoneOption = Annotated[
    str | None, _option("--timezone", "The sites' zone, such as Europe/Berlin. Default: by position.", "ZONE")
]
CrsOption = Annotated[
    str | None, _option("--crs", "The system of projected positions, such as EPSG:27700.", "EPSG:N")
]


def parse(
    column: list[str] | None = None,
    date_order: DateOrder | None = None,
    position: str | None = None,
    decimal: DecimalMark | None = None,
    interval_min: int | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    timezone: str | None = None,
    crs: str | None = None,
    date: str | None = None,
) -> CountOptions:
    place = None if position is None else _parse_position(position)
    columns = {Role(role): names for role, names in _parse_columns(column, list(Role)).items()}
    day = None if date is None else _parse_date(date)
    return CountOptions(
        columns, date_order, place, decimal, interval_min, encoding, sheet, timezone, crs, day
    )


def single_columns(pairs: list[str] | None, roles: Sequence[str]) -> dict[str, str]:
    """Return column names by role, from ROLE=NAME pairs in which no role may repeat."""
    columns = _parse_columns(pairs, roles)
    for role, names in columns.items():
        if len(names) > 1:
            raise InputError(f"--column: {role} takes one column, but {len(names)} were given")
    return {role: names[0] for role, names in columns.items()}


@contextmanager
def reading_progress(path: Path) -> Iterator[Callable[[float], None]]:
    """Yield a callback for the share read so far. For a big file it drives a bar on standard error."""
    big_bytes = BIG_FILE_BYTES.get(path.suffix.lower(), BIG_FILE_BYTES[".csv"])
    if not (path.is_file() and path.stat().st_size >= big_bytes):
        yield lambda share: None
        return
    with Progress(console=notes) as bar:
        task = bar.add_task("Reading counts", total=1)
        yield lambda share: bar.update(task, completed=share)


def _parse_columns(pairs: list[str] | None, roles: Sequence[str]) -> dict[str, tuple[str, ...]]:
    columns: dict[str, tuple[str, ...]] = {}
    for pair in dict.fromkeys(pairs or []):
        word, _, name = (text.strip() for text in pair.partition("="))
        if not name or (role := word.lower()) not in roles:
            raise InputError(f"--column: expected ROLE=NAME with a role of {', '.join(roles)}; got {pair!r}")
        columns[role] = (*columns.get(role, ()), name)
    return columns


def _parse_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--date: expected YYYY-MM-DD such as 2025-05-14; got {text[:40]!r}") from None


def _parse_position(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--position: expected LAT,LON such as 44.96,-93.2; got {text!r}") from None
    return lat, lon
