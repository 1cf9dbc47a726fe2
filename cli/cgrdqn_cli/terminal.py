"""Where output goes: results to standard output, everything else to standard error."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

if TYPE_CHECKING:
    from pydantic import BaseModel

# Markup is off so that an id such as "[red]" stays text.
results = Console(markup=False, highlight=False, emoji=False)
notes = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]


def progress_bar() -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=notes)


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_table(rows: list[list[str]]) -> None:
    """The first row is the header. Nothing wraps, since a wrapped name or figure is unreadable."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        results.print(printable("  ".join([name.ljust(widths[0]), *cells])), soft_wrap=True)
    results.print()


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_model(model: "BaseModel") -> None:
    print_json(model.model_dump(mode="json"))


def saving(sensing_wh: float, always_on_wh: float, flight_wh: float) -> str:
    saved_wh = always_on_wh - sensing_wh
    of_sensing, of_all = saved_wh / always_on_wh, saved_wh / (always_on_wh + flight_wh)
    return f"{of_sensing:.0%} of sensing energy, {of_all:.1%} of all, against always on"
