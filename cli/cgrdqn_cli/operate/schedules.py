"""cgrdqn schedule and cgrdqn schedules: a fleet's current and past commands."""

from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli import remote, terminal
from cgrdqn_cli.study.plan import achieved_in_words, show_schedule, site_verdict

if TYPE_CHECKING:
    from cgrdqn.protocol.answers import SlotSchedule

SitesFlag = Annotated[
    bool, typer.Option("--sites", help="In CSV, a row for each site instead of each drone.")
]


def schedule(
    fleet: remote.FleetOption,
    slot: remote.SlotOption = None,
    at: remote.AtOption = None,
    url: remote.UrlOption = remote.LOCAL_URL,
    as_json: terminal.JsonFlag = False,
    as_csv: terminal.CsvFlag = False,
    by_site: SitesFlag = False,
) -> None:
    """Show the schedule that is running, or that of one slot, with the reason for every command."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.answers import SlotSchedule
    from cgrdqn.protocol.tables import schedule_table

    terminal.one_format(as_json, as_csv)
    found = remote.connect(url).get(f"{fleet_path(fleet)}/schedule", SlotSchedule, slot=slot, at=at)
    if as_json:
        terminal.print_model(found)
    elif as_csv:
        terminal.print_csv(schedule_table([found], "sites" if by_site else "commands"))
    else:
        heading = f"Slot {found.slot}, from {terminal.local(found.starts_at)}, by {decided_by(found)}"
        terminal.results.print(terminal.printable(heading), "", sep="\n")
        show_schedule(found, found.achieved)


def schedules(
    fleet: remote.FleetOption,
    since: remote.SinceOption = None,
    until: remote.UntilOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="The most slots. Default: 20, or all since --since.")
    ] = None,
    drone: Annotated[str | None, typer.Option(help="Only this drone's commands.")] = None,
    site: Annotated[str | None, typer.Option(help="Only this site's results.")] = None,
    url: remote.UrlOption = remote.LOCAL_URL,
    as_json: terminal.JsonFlag = False,
    as_csv: terminal.CsvFlag = False,
    by_site: SitesFlag = False,
) -> None:
    """Show or export past schedules, newest first."""
    from cgrdqn.protocol.tables import schedule_table

    terminal.one_format(as_json, as_csv)
    if since and until and since > until:
        raise InputError("--since is after --until")
    most = limit or (None if since else 20)
    found = remote.connect(url).schedules(fleet, most, since=since, until=until, drone=drone, site=site)
    if as_json:
        terminal.print_json({"schedules": [each.model_dump(mode="json") for each in found]})
    elif as_csv:
        first = [each for each in [next(found, None)] if each]  # So that an error precedes the header.
        by_site = by_site or bool(site and not drone)
        terminal.print_csv(schedule_table(chain(first, found), "sites" if by_site else "commands"))
    elif drone:
        commands = ((s, c) for s in found for c in s.commands)
        rows = ([s.slot, terminal.local(s.starts_at), c.level or "off", c.detail] for s, c in commands)
        terminal.print_rows(["slot", "from", "level", "why"], rows)
    elif site:
        rows = (
            [s.slot, terminal.local(s.starts_at), _site_achieved(s), f"{r.accuracy:.3f}", site_verdict(r)]
            for s in found
            for r in s.sites
        )
        terminal.print_rows(["slot", "from", "achieved", "planned", "expected to be met"], rows)
    else:
        header = ["slot", "from", "on", "W", "achieved", "met", "planned", "met", "by"]
        terminal.print_rows(header, map(_overview, found))


def decided_by(schedule: "SlotSchedule") -> str:
    policy = f" {schedule.policy}" if schedule.policy else ""
    return schedule.scheduler + policy + (f" ({schedule.fallback})" if schedule.fallback else "")


def _site_achieved(narrowed: "SlotSchedule") -> str:
    return achieved_in_words(narrowed.achieved.sites[0]) if narrowed.achieved else "-"


def _overview(schedule: "SlotSchedule") -> list[object]:
    achieved = schedule.achieved
    return [
        schedule.slot,
        terminal.local(schedule.starts_at),
        f"{sum(command.active for command in schedule.commands)}/{schedule.max_active}",
        f"{schedule.power_w:.0f}/{schedule.max_power_w:.0f}",
        achieved and f"{achieved.accuracy:.3f}",
        achieved and f"{sum(site.met for site in achieved.sites)}/{len(achieved.sites)}",
        f"{schedule.accuracy:.3f}",
        f"{sum(site.met for site in schedule.sites)}/{len(schedule.sites)}",
        decided_by(schedule),
    ]
