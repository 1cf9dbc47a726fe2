"""cgrdqn why: one drone in one slot."""

from typing import Annotated

import typer

from cgrdqn_cli.remote import LOCAL_URL, AtOption, FleetOption, SlotOption, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, local, print_line, print_model


def why(
    drone: Annotated[str, typer.Argument(help="The drone's id.")],
    fleet: FleetOption,
    slot: SlotOption = None,
    at: AtOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Say why a drone was on or off, and whether it did as it was told."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.answers import Explanation

    found = connect(url).get(f"{fleet_path(fleet, drone)}/why", Explanation, slot=slot, at=at)
    if as_json:
        print_model(found)
    else:
        print_line(f"{drone} in slot {found.slot}, from {local(found.starts_at)}")
        print_line(found.answer)
