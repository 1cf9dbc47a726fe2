"""cgrdqn plan: one schedule for one snapshot."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from cgrdqn_cli.options import PolicyOption, SchedulerOption, load_policy
from cgrdqn_cli.terminal import JsonFlag, print_model, printable, results

if TYPE_CHECKING:
    from cgrdqn.protocol.schedule import Schedule


def plan(
    snapshot: Annotated[Path, typer.Argument(help="A JSON file of sites and drones.", metavar="SNAPSHOT")],
    scheduler: SchedulerOption = "cgr-dqn",
    policy: PolicyOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Schedule one slot, and say why each drone is on or off."""
    from cgrdqn.scheduling.explain import explain
    from cgrdqn.scheduling.registry import built_in
    from cgrdqn.scheduling.snapshot import load_snapshot

    state = load_snapshot(snapshot).state()
    schedule = explain(state, built_in(scheduler, load_policy(policy)).decide(state), scheduler)
    if as_json:
        print_model(schedule)
    else:
        show_schedule(schedule)


def show_schedule(schedule: "Schedule") -> None:
    drones = Table("drone", "level", "gain", "why", box=None, pad_edge=False)
    for command in schedule.commands:
        level = str(command.level or "off")
        drones.add_row(
            printable(command.drone), level, f"{command.marginal_gain:.3f}", printable(command.detail)
        )
    sites = Table("site", "accuracy", "best", "met", box=None, pad_edge=False)
    for site in schedule.sites:
        met = f"no: {site.cause.replace('_', ' ')}" if site.cause else "yes"
        sites.add_row(printable(site.id), f"{site.accuracy:.3f}", f"{site.best_accuracy:.3f}", met)
    active = sum(command.active for command in schedule.commands)
    totals = (
        f"{schedule.scheduler}: {active} on (K = {schedule.max_active}), {schedule.power_w:.0f} W "
        f"(cap {schedule.max_power_w:.0f} W), accuracy {schedule.accuracy:.3f}, reward {schedule.reward:.3f}"
    )
    results.print(drones, "", sites, "", totals, sep="\n")
