"""What a simulated fleet's run prints: its opening, each slot's lines, and its summary."""

import numpy as np
from rich.table import Table

from cgrdqn.protocol.flying.flights import EarlyCause, Phase
from cgrdqn.world.world import SlotResult, World
from cgrdqn_cli.terminal import printable, saving
from cgrdqn_drones.counts import Counts
from cgrdqn_drones.docked.logbook import Arrival, Event, Launch
from cgrdqn_drones.fleet import SimulatedFleet
from cgrdqn_drones.summary import Flights, Summary

_MOST_DRONES_SHOWN = 30
_PHASE_MARKS: dict[Phase, str] = {"docked": "_", "outbound": ">", "returning": "<"}
_EARLY: dict[EarlyCause, str] = {"link": "lost link", "fault": "a fault", "recalled": "a recall"}


def opening_lines(world: World, fleet: str, stepped: bool) -> list[str]:
    sites = len(world.site_ids)
    lines = [
        f"Fleet {fleet}: {len(world.levels)} simulated drones over {sites} site{'s' * (sites > 1)}, "
        f"{world.weather_name}, {world.loss:.0%} loss."
    ]
    if world.airfield:
        joins = f"It joins the survey at {world.airfield.problem.local(world.airfield.now_s):%Y-%m-%d %H:%M}"
        moved = ", moved to now. Light, weather and traffic are those of the survey's own time"
        lines.append(f"{joins}{'' if stepped else moved}.")
    if not stepped:
        away = "_ docked, > outbound or < returning" if world.airfield else "or ^ if away recharging"
        lines.append(f"Ctrl-C stops. Each drone shows as its level, . if off, {away}.")
        lines.append("Counted: the service's vehicles, a little behind, and the true number.")
    return lines


def event_line(event: Event) -> str:
    if isinstance(event, Launch):
        text = f"launches for {', '.join(event.sites)}"
    elif isinstance(event, Arrival):
        text = f"relieves {event.relieves} at {event.site}" if event.relieves else f"arrives at {event.site}"
    else:
        early = f", early for {_EARLY.get(event.early, event.early)}" if event.early else ""
        text = f"lands with {event.landing_pct:.0f}%{early}"
    return printable(f"  {event.drone} {text}")


def slot_line(fleet: SimulatedFleet, result: SlotResult, counts: Counts) -> str:
    state, outcome = result.state, result.outcome
    away, power = (
        ["^" * bool(np.isnan(lat)) for lat in state.drones.position[:, 0]],
        f"{outcome.power_w:3.0f} W",
    )
    if airfield := fleet.world.airfield:
        away = [_PHASE_MARKS.get(each.phase, "") for each in airfield.aircraft]
        power += f" + {3600 * result.flight_wh / fleet.world.scenario.slot_s:4.0f} W flight"
    marks = "".join(mark or ".123"[level] for level, mark in zip(result.levels, away, strict=True))
    return (
        f"slot {fleet.metrics.slots:<4} {marks + '  ' if len(marks) <= _MOST_DRONES_SHOWN else ''}"
        f"on {np.count_nonzero(result.levels)}/{state.max_active}  {power}  "
        f"accuracy {outcome.accuracy:.3f}  met {outcome.met.sum()}/{len(outcome.met)}  "
        f"lost {fleet.tally.requests_lost}/{fleet.tally.requests_sent}  "
        f"counted {'-' if counts.counted is None else counts.counted}/{counts.passed()}"
    )


def summary_table(run: Summary, stepped: bool) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_row(
        "run", f"{run.slots} slots of {printable(run.scenario)} under {run.scheduler}, seed {run.seed}"
    )
    for name, share, accuracy, basis in (
        ("sites met", run.met_share, run.mean_accuracy, "by true loss rates"),
        ("achieved", run.achieved_met_share, run.achieved_mean_accuracy, "by uploads that arrived"),
    ):
        table.add_row(name, f"{share:.1%} of site-slots, accuracy {accuracy:.3f}, {basis}")
    counted = "none" if run.vehicles_counted is None else run.vehicles_counted
    lag = "" if stepped or run.vehicles_counted is None else " so far"
    table.add_row("vehicles", f"{run.vehicles_passed} passed; {counted} in the service's count{lag}")
    power = f"{run.peak_power_w:.0f} W (cap {run.max_power_w:.0f} W)"
    table.add_row("peak", f"{run.peak_active} on (K = {run.max_active}), {power}")
    for row in _flight_rows(run.flights) if run.flights else ():
        table.add_row(*row)
    aloft = "flying" if run.flights else "hovering"
    table.add_row("energy", f"{run.sensing_wh:.2f} Wh sensing, {run.flight_wh:.1f} Wh {aloft}")
    if run.always_on_wh:
        table.add_row("saved", saving(run.sensing_wh, run.always_on_wh, run.flight_wh))
    table.add_row(
        "link", f"{run.requests_sent} requests; {run.requests_lost} lost, and {run.replies_lost} replies"
    )
    if run.frames:
        table.add_row("frames", ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in run.frames.items()))
    return table


def _flight_rows(flights: Flights) -> list[tuple[str, str]]:
    early = ", ".join(f"{n} for {_EARLY.get(cause, cause)}" for cause, n in flights.came_home_early.items())
    lowest = "" if flights.lowest_landing_pct is None else f", lowest at {flights.lowest_landing_pct:.0f}%"
    landed = f"{flights.landings} landed{lowest}" + (f"; early: {early}" if early else "")
    return [
        ("on station", f"{flights.on_station_share:.1%} of site-slots"),
        ("sorties", f"{flights.launches} launched, {flights.reliefs} relieved another, {landed}"),
        ("at the end", ", ".join(f"{n} {phase.replace('_', ' ')}" for phase, n in flights.phases.items())),
    ]
