"""Where output goes: results to standard output, everything else to standard error."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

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
