"""cgrdqn flights: releasing, holding, recalling and grounding a docked fleet, and listing what it flew."""

import secrets
from datetime import datetime
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli import terminal
from cgrdqn_cli.remote import (
    LOCAL_URL,
    FleetOption,
    ReasonOption,
    SinceOption,
    UntilOption,
    UrlOption,
    checked,
    connect,
    seconds,
)
from cgrdqn_cli.terminal import JsonFlag, local, print_line, print_model

if TYPE_CHECKING:
    from cgrdqn.protocol.flying.directives import Directive

app = typer.Typer(
    help="Release, hold, recall or ground a docked fleet. `cgrdqn sorties --fleet` shows its plan.",
    no_args_is_help=True,
)

ForOption = Annotated[
    int | None, typer.Option("--for", parser=seconds, metavar="2h", help="How long it holds.")
]
SortieArgument = Annotated[str | None, typer.Argument(help="One sortie's id, as the plan shows it.")]
DroneOption = Annotated[str | None, typer.Option(help="Only this drone.", metavar="ID")]
DockOption = Annotated[str | None, typer.Option(help="Only this dock's drones.", metavar="ID")]


@app.command()
def release(
    fleet: FleetOption,
    reason: ReasonOption,
    sortie: SortieArgument = None,
    life_s: ForOption = None,
    drone: DroneOption = None,
    dock: DockOption = None,
    assume_calm: Annotated[
        bool, typer.Option("--assume-calm", help="Launch even if no wind is known.")
    ] = False,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Let one sortie launch as it was shown, or with --for, every sortie in a period."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.flying.sortie_board import SortieBoard

    if not (sortie or life_s):
        raise InputError("name a sortie, or give a period with --for")
    scope = {"sortie": sortie, "drone": drone, "dock": dock}
    _give(
        url, fleet, reason, as_json, kind="release", scope=scope, expires_in_s=life_s, assume_calm=assume_calm
    )
    if not assume_calm:
        for note in connect(url).get(f"{fleet_path(fleet)}/sorties", SortieBoard).notes:
            print_line(note, terminal.notes)


@app.command()
def hold(
    fleet: FleetOption,
    reason: ReasonOption,
    life_s: ForOption = None,
    drone: DroneOption = None,
    dock: DockOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Stop launches, until undone or --for a while. Drones in the air finish their sorties."""
    _give(url, fleet, reason, as_json, kind="hold", scope={"drone": drone, "dock": dock}, expires_in_s=life_s)


@app.command()
def recall(
    fleet: FleetOption,
    reason: ReasonOption,
    sortie: SortieArgument = None,
    drone: DroneOption = None,
    dock: DockOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Bring home drones that are in the air now. Others may be sent in their place."""
    _give(url, fleet, reason, as_json, kind="recall", scope={"sortie": sortie, "drone": drone, "dock": dock})


@app.command()
def ground(
    fleet: FleetOption,
    reason: ReasonOption,
    life_s: ForOption = None,
    drone: DroneOption = None,
    dock: DockOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Bring drones home and keep them down, until undone or --for a while."""
    _give(
        url, fleet, reason, as_json, kind="ground", scope={"drone": drone, "dock": dock}, expires_in_s=life_s
    )


@app.command()
def undo(
    directive_id: Annotated[str, typer.Argument(help="As `cgrdqn sorties --fleet` shows it.", metavar="ID")],
    fleet: FleetOption,
    reason: ReasonOption,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Cancel a release, hold, recall or grounding. A drone that is already recalled still comes home."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.flying.directives import Directive

    path = f"{fleet_path(fleet)}/directives/{quote(directive_id, safe='').replace('.', '%2E')}"
    ended = connect(url).repeatable("DELETE", path, None, Directive, reason=reason)
    if as_json:
        print_model(ended)
    else:
        print_line(f"Directive {ended.id}, {ended.summary}, ended at {local(ended.expires_at)}.")


@app.command()
def flown(
    fleet: FleetOption,
    since: SinceOption = None,
    until: UntilOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
    as_csv: terminal.CsvFlag = False,
) -> None:
    """List the sorties that drones have reported, oldest first."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.flying.sortie_board import FlownPage, flown_table

    terminal.one_format(as_json, as_csv)
    client, path = connect(url), f"{fleet_path(fleet)}/flown"
    whole = client.get(path, FlownPage, since=since, until=until, limit=1_000)
    while whole.next_since:
        page = client.get(path, FlownPage, since=whole.next_since, until=until, limit=1_000)
        whole.sorties, whole.next_since = whole.sorties + page.sorties, page.next_since
    if as_json:
        print_model(whole)
    elif as_csv:
        terminal.print_csv(flown_table(whole.sorties))
    else:
        rows = (
            [
                f.drone,
                local(f.launch),
                _minutes(f.launch, f.land),
                each.sites,
                f"{f.energy_wh:.1f}",
                f"{each.planned_energy_wh:.1f}",
                f"{f.landing_pct:.0f} %",
                f.early,
            ]
            for each, f in ((each, each.flown) for each in whole.sorties)
        )
        header = ["drone", "launch", "minutes", "sites", "Wh", "planned Wh", "landed with", "early for"]
        terminal.print_rows(header, rows, "No sortie was flown in that period.")


def _minutes(since: datetime, until: datetime) -> str:
    return f"{(until - since).total_seconds() / 60:.1f}"


def _give(url: str, fleet: str, reason: str, as_json: bool, **what: object) -> None:
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.flying.directives import Directive, DirectiveRequest

    request = checked(DirectiveRequest, **what, reason=reason, id=secrets.token_hex(4))
    made = connect(url).repeatable("POST", f"{fleet_path(fleet)}/directives", request, Directive)
    if as_json:
        print_model(made)
    else:
        print_line(f"Directive {made.id}: {made.summary}, {extent(made)}.")


def extent(directive: "Directive") -> str:
    if directive.kind == "recall":
        return f"{len(directive.sorties)} in the air"
    return f"until {local(directive.expires_at)}" if directive.expires_at else "until it is undone"
