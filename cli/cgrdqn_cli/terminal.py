"""Where output goes: results to standard output, everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from cgrdqn.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from cgrdqn.protocol import tables


class _PlainConsole(Console):
    """A console on which every string, in a table too, stays text: no markup and no escape codes."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, stderr=stderr)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str("\n".join(map(printable, text.split("\n"))), **options)


results, notes = _PlainConsole(), _PlainConsole(stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]
CsvFlag = Annotated[bool, typer.Option("--csv", help="Print CSV on standard output.")]


def progress_bar() -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notes)


def printable(text: str) -> str:
    """Return text with its control characters escaped, so that it cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_line(text: str, console: Console = results) -> None:
    """Print text that may hold a user's words, escaped and unwrapped."""
    console.print(printable(text), soft_wrap=True)


def print_table(rows: list[list[str]]) -> None:
    """Print a header row and right-aligned figures. Nothing wraps, as a wrapped figure is unreadable."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        print_line("  ".join([name.ljust(widths[0]), *cells]))
    results.print()


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")


def local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}" if time else "-"


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]], if_none: str = "None.") -> None:
    """Print left-aligned columns. Nothing wraps, so that each row is a line that grep can find."""
    lines = [[printable("-" if cell is None else str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    results.print(text if lines[1:] else if_none, soft_wrap=True)


def print_csv(table: "tables.Table") -> None:
    from cgrdqn.protocol.tables import csv_lines

    for line in csv_lines(table):
        shown = printable(line.rstrip()) + "\n" if sys.stdout.isatty() else line
        sys.stdout.buffer.write(shown.encode())


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_model(model: "BaseModel") -> None:
    print_json(model.model_dump(mode="json"))


def saving(sensing_wh: float, always_on_wh: float, flight_wh: float) -> str:
    saved_wh = always_on_wh - sensing_wh
    of_sensing, of_all = saved_wh / always_on_wh, saved_wh / (always_on_wh + flight_wh)
    return f"{of_sensing:.0%} of sensing energy, {of_all:.1%} of all, against always on"
