"""cgrdqn audit: who changed what, and why."""

from itertools import islice
from typing import Annotated

import typer

from cgrdqn_cli.remote import LOCAL_URL, UrlOption, connect
from cgrdqn_cli.terminal import CsvFlag, JsonFlag, local, one_format, print_csv, print_json, print_rows


def audit(
    fleet: Annotated[
        str | None, typer.Option(envvar="CGRDQN_FLEET", help="The fleet's id.", metavar="ID")
    ] = None,
    service: Annotated[
        bool,
        typer.Option("--service", help="The log of tokens and policies, which is the default with no fleet."),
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
