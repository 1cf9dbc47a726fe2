"""Where output goes: results to standard output, everything else to standard error."""

import json
from typing import Annotated

import typer
from rich.console import Console

# Markup is off so that an id such as "[red]" stays text.
results = Console(markup=False, highlight=False, emoji=False)
notes = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document on standard output.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))
