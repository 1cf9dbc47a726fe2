"""The options and the client shared by the commands that talk to a running service."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn_cli.options import client_token

if TYPE_CHECKING:
    from pydantic import BaseModel

    from cgrdqn.client.operator import Client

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


def connect(url: str) -> "Client":
    from cgrdqn.client.operator import Client

    return Client(url, client_token())


def checked(kind: type[Model], /, **fields: object) -> Model:
    from pydantic import ValidationError

    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe_invalid(error.errors())) from None
