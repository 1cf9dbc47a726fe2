"""cgrdqn audit: who changed what and why, and what went wrong."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.remote import LOCAL_URL, UrlOption, connect
from cgrdqn_cli.terminal import CsvFlag, JsonFlag, local, one_format, print_csv, print_json, print_rows

if TYPE_CHECKING:
    from cgrdqn.protocol.events import Event


def audit(
    fleet: Annotated[
        str | None, typer.Option(envvar="CGRDQN_FLEET", help="The fleet's id.", metavar="ID")
    ] = None,
    service: Annotated[
        bool,
        typer.Option("--service", help="The log of tokens and policies, which is the default with no fleet."),
    ] = False,
    trouble: Annotated[
        bool, typer.Option("--trouble", help="Also the drones, sites and slots that were in trouble.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="The most entries. Default: 50 in a table, and all in CSV or JSON."),
    ] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
    as_csv: CsvFlag = False,
) -> None:
    """Show an audit log, newest first."""
    from cgrdqn.protocol.access import AuditEntry
    from cgrdqn.protocol.tables import model_table

    one_format(as_json, as_csv)
    most = limit or (None if as_json or as_csv else 50)
    if trouble:
        if service or not fleet:
            raise InputError("--trouble shows one fleet's trouble, so it needs --fleet and not --service")
        _print_events(list(islice(connect(url).events(fleet), most)), as_json, as_csv)
        return
    entries = list(islice(connect(url).audit(None if service else fleet), most))
    if as_json:
        print_json({"entries": [entry.model_dump(mode="json") for entry in entries]})
    elif as_csv:
        print_csv(model_table(AuditEntry, entries))
    else:
        rows = []
        for entry in entries:
            what = entry.summary + (f" ({entry.reason})" if entry.reason else "")
            rows.append([local(entry.time), entry.author, entry.action.replace("_", " "), what])
        print_rows(["time", "by", "action", "what (why)"], rows, "The log is empty.")


def _print_events(events: "list[Event]", as_json: bool, as_csv: bool) -> None:
    from cgrdqn.protocol.events import Event
    from cgrdqn.protocol.tables import model_table

    if as_json:
        print_json({"events": [event.model_dump(mode="json") for event in events]})
    elif as_csv:
        print_csv(model_table(Event, events))
    else:
        rows = []
        for event in events:
            until = "ongoing" if event.ongoing and not event.ends_at else local(event.ends_at)
            what = event.summary + (f" ({event.reason})" if event.reason else "")
            rows.append([local(event.time), until, event.author or "-", what])
        print_rows(["time", "until", "by", "what (why)"], rows, "Nothing has happened yet.")
