"""cgrdqn replay: a stored decision, made again another way."""

from typing import Annotated

import typer

from cgrdqn_cli.operate.schedules import decided_by
from cgrdqn_cli.remote import LOCAL_URL, AtOption, FleetOption, SlotOption, UrlOption, connect
from cgrdqn_cli.terminal import JsonFlag, local, print_model, print_rows, results


def replay(
    fleet: FleetOption,
    slot: SlotOption = None,
    at: AtOption = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Default: the one that decided.", metavar="NAME")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="One that the service keeps: see `cgrdqn policy`.", metavar="DIGEST")
    ] = None,
    url: UrlOption = LOCAL_URL,
    as_json: JsonFlag = False,
) -> None:
    """Decide a past slot again, from the same state, under another scheduler or policy."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.answers import Replay

    path = f"{fleet_path(fleet)}/replay"
    found = connect(url).get(path, Replay, slot=slot, at=at, scheduler=scheduler, policy=policy)
    if as_json:
        print_model(found)
        return
    results.print(f"Slot {found.original.slot}, from {local(found.original.starts_at)}\n")
    rows = (
        [
            name,
            sum(command.active for command in each.commands),
            f"{each.power_w:.0f}",
            f"{each.accuracy:.3f}",
            f"{sum(site.met for site in each.sites)}/{len(each.sites)}",
            decided_by(each),
        ]
        for name, each in (("was", found.original), ("replayed", found.replayed))
    )
    print_rows(["", "on", "W", "planned accuracy", "met", "by"], rows)
    results.print()
    details = {command.drone: command.detail for command in found.replayed.commands}
    changes = ([c.drone, c.was or "off", c.now or "off", details[c.drone]] for c in found.changes)
    print_rows(["drone", "was", "replayed", "why"], changes, "Every command is the same.")
