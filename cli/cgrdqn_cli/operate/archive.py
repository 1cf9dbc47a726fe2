"""cgrdqn archive: where counts and hourly totals are kept."""

from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn_cli import options
from cgrdqn_cli.remote import (
    LOCAL_URL,
    FleetOption,
    ReasonOption,
    SinceOption,
    UntilOption,
    UrlOption,
    checked,
    connect,
)
from cgrdqn_cli.terminal import JsonFlag, local, notes, print_line, print_model, print_rows

if TYPE_CHECKING:
    from cgrdqn.protocol.archive import ArchiveStatus

app = typer.Typer(help="Show, delete from and move the archive of counts and totals.", no_args_is_help=True)
_DELETION_S = 130


@app.command()
def status(url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Show where the archive is, what waits for it, and the fleets that it holds."""
    from cgrdqn.protocol.archive import ArchiveStatus

    _show(connect(url).get("/v1/archive", ArchiveStatus), as_json)


@app.command()
def delete(
    fleet: FleetOption,
    reason: ReasonOption,
    since: SinceOption = None,
    until: UntilOption = None,
    everything: Annotated[bool, typer.Option("--everything", help="Instead of a period.")] = False,
    url: UrlOption = LOCAL_URL,
) -> None:
    """Delete a period's counts and totals for good, of every fleet that has had this id."""
    from urllib.parse import urlencode

    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.archive import ArchiveStatus

    ends = {name: time.isoformat() for name, time in (("since", since), ("until", until)) if time}
    query = urlencode(ends | {"everything": everything, "reason": reason})
    connect(url).once("DELETE", f"{fleet_path(fleet)}/archive?{query}", None, ArchiveStatus, _DELETION_S)
    print_line("Deleted.")


@app.command()
def adopt(reason: ReasonOption, url: UrlOption = LOCAL_URL, as_json: JsonFlag = False) -> None:
    """Give up the archive as lost, and carry on with the one that the service was started with."""
    from cgrdqn.protocol.archive import Adoption, ArchiveStatus

    request = checked(Adoption, reason=reason)
    _show(connect(url).repeatable("POST", "/v1/archive/adopt", request, ArchiveStatus), as_json)


@app.command()
def move(
    target: Annotated[
        str, typer.Option("--to", envvar="CGRDQN_ARCHIVE_URL", metavar="URL", help="An empty database.")
    ],
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="Default: the data folder's archive.")
    ] = None,
    data_dir: options.DataDirOption = None,
) -> None:
    """Move the archive to another database, such as from SQLite to PostgreSQL. It needs no service."""
    from cgrdqn_service.archive import moving, urls

    source_url = urls.parse_url(source) if source else urls.in_folder(options.data_folder(data_dir))
    target_url = urls.parse_url(target)
    moving.move(source_url, target_url, lambda table, rows: print_line(f"{table}: {rows:,} rows", notes))
    print_line(f"Moved to {urls.place_of(target_url)}. Restart every replica with that archive's URL.")


def _show(found: "ArchiveStatus", as_json: bool) -> None:
    if as_json:
        print_model(found)
        return
    print_line(f"Archive: {found.place or 'none'}. Rows waiting in Redis: {found.waiting_rows:,}.")
    if found.fault:
        print_line(f"Fault: {found.fault}")
    if found.fleets is not None:
        rows = ([fleet.name, fleet.id, local(fleet.deleted)] for fleet in found.fleets)
        print_rows(["ask for it as", "fleet", "deleted"], rows, "It holds nothing yet.")
