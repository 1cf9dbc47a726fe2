"""cgrdqn why: one drone in one slot."""

from typing import Annotated

import typer

from cgrdqn_cli.remote import LOCAL_URL, AtOption, FleetOption, SlotOption, UrlOption, connect, local
from cgrdqn_cli.terminal import JsonFlag, print_model, printable, results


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
        results.print(
            printable(f"{drone} in slot {found.slot}, from {local(found.starts_at)}"), soft_wrap=True
        )
        results.print(printable(found.answer), soft_wrap=True)
