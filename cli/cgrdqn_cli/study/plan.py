"""cgrdqn plan: one schedule for one snapshot."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from cgrdqn_cli.options import PolicyOption, SchedulerOption, load_policy
from cgrdqn_cli.terminal import JsonFlag, print_model, printable, results

if TYPE_CHECKING:
    from cgrdqn.protocol.answers import Achieved, SiteAchieved
    from cgrdqn.protocol.schedule import Schedule, SiteResult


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


def site_verdict(site: "SiteResult") -> str:
    """Return whether the schedule expects the site to be met and, if not, why."""
    if not site.cause:
        return "yes"
    return f"no: {site.cause.replace('_', ' ')}" + (f" ({site.detail})" if site.detail else "")


def achieved_in_words(site: "SiteAchieved") -> str:
    return f"{site.accuracy:.3f} {'met' if site.met else 'unmet'}"


def show_schedule(schedule: "Schedule", achieved: "Achieved | None" = None) -> None:
    drones = Table("drone", "level", "gain", "why", box=None, pad_edge=False)
    for command in schedule.commands:
        level = str(command.level or "off")
        drones.add_row(
            printable(command.drone), level, f"{command.marginal_gain:.3f}", printable(command.detail)
        )
    sites = Table(
        "site",
        *["achieved"] * bool(achieved),
        "planned",
        "best",
        "expected to be met",
        box=None,
        pad_edge=False,
    )
    for index, site in enumerate(schedule.sites):
        ended = [achieved_in_words(achieved.sites[index])] if achieved else []
        planned = f"{site.accuracy:.3f}", f"{site.best_accuracy:.3f}", printable(site_verdict(site))
        sites.add_row(printable(site.id), *ended, *planned)
    active = sum(command.active for command in schedule.commands)
    totals = (
        f"{schedule.scheduler}: {active} on (K = {schedule.max_active}), {schedule.power_w:.0f} W "
        f"(cap {schedule.max_power_w:.0f} W), planned accuracy {schedule.accuracy:.3f}, "
        f"reward {schedule.reward:.3f}"
    )
    results.print(drones, "", sites, "", totals, sep="\n")
