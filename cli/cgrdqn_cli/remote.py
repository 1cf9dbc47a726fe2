"""What the commands that talk to a running service share: its address, times, and how answers are shown."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn_cli.options import client_token
from cgrdqn_cli.terminal import printable, results

if TYPE_CHECKING:
    from pydantic import BaseModel

    from cgrdqn.client.operator import Client
    from cgrdqn.protocol import tables

Model = TypeVar("Model", bound="BaseModel")
LOCAL_URL = "http://127.0.0.1:8000"
_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400}


def seconds(text: str) -> int:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|h|d)", text.strip().lower())
    if not found:
        raise typer.BadParameter("expected a length of time such as 90s, 30m, 2h or 7d")
    return round(float(found[1]) * _UNITS_S[found[2]])


def moment(text: str) -> datetime:
    try:
        if re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text).astimezone()
        return datetime.now(UTC) - timedelta(seconds=seconds(text))
    except (ValueError, OverflowError, typer.BadParameter):
        raise typer.BadParameter(
            "expected a time such as 2026-03-02T07:00, or how long ago, such as 2h"
        ) from None


def _time_option(name: str, help: str) -> Any:
    return typer.Option(
        name, parser=moment, metavar="TIME", help=f"{help} Such as 2026-03-02T07:00, or 2h ago as 2h."
    )


UrlOption = Annotated[
    str, typer.Option("--url", envvar="CGRDQN_URL", help="The service. Its token comes from CGRDQN_TOKEN.")
]
FleetOption = Annotated[
    str, typer.Option("--fleet", envvar="CGRDQN_FLEET", help="The fleet's id.", metavar="ID")
]
ReasonOption = Annotated[str, typer.Option("--reason", help="Why, for the audit log.")]
SinceOption = Annotated[datetime | None, _time_option("--since", "From this time.")]
UntilOption = Annotated[datetime | None, _time_option("--until", "Up to this time.")]
AtOption = Annotated[datetime | None, _time_option("--at", "Instead of --slot, a time within it.")]
SlotOption = Annotated[
    int | None, typer.Option("--slot", min=0, help="Default: the slot that is running now.")
]
CsvFlag = Annotated[bool, typer.Option("--csv", help="Print CSV on standard output.")]


def connect(url: str) -> "Client":
    from cgrdqn.client.operator import Client

    return Client(url, client_token())


def checked(kind: type[Model], **fields: object) -> Model:
    from pydantic import ValidationError

    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe_invalid(error.errors())) from None


def one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")


def local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}" if time else "-"


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]], if_none: str = "None.") -> None:
    """Nothing wraps, so that each row is a line that grep can find."""
    lines = [[printable("-" if cell is None else str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    results.print(text if lines[1:] else if_none, soft_wrap=True)


def print_csv(table: "tables.Table") -> None:
    from cgrdqn.protocol.tables import csv_lines

    for line in csv_lines(table):
        shown = printable(line.rstrip()) + "\n" if sys.stdout.isatty() else line
        sys.stdout.buffer.write(shown.encode())
