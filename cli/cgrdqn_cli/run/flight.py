"""Flying a simulated fleet from the terminal: a line for each live slot, then the summary."""

import asyncio
import shlex
import signal
from contextlib import aclosing, nullcontext, suppress

import httpx
import numpy as np
from rich.table import Table

from cgrdqn.client.http import Connection
from cgrdqn.world.world import SlotResult, World
from cgrdqn_cli.terminal import notes, print_json, printable, progress_bar, results, saving
from cgrdqn_drones.counts import Counts
from cgrdqn_drones.fleet import Service, SimulatedFleet
from cgrdqn_drones.raw import RawFrames
from cgrdqn_drones.summary import Summary

_MOST_DRONES_SHOWN = 30


def fly(
    world: World,
    service: Service,
    scheduler: str,
    slots: int | None,
    live: bool,
    raw: RawFrames,
    as_json: bool,
) -> None:
    stepped, bar = slots is not None and not live, progress_bar()
    task = bar.add_task("slots", total=slots)

    def on_slot(result: SlotResult) -> None:
        if stepped:
            bar.advance(task)
        else:
            (notes if as_json else results).print(_slot_line(fleet, result, counts), soft_wrap=True)

    fleet = SimulatedFleet(world, service, scheduler, on_slot, raw)
    connection = Connection(service.url, service.token, service.transport())
    counts = Counts(world, connection, service.fleet)
    notes.print(
        f"Fleet {service.fleet}: {len(world.levels)} simulated drones over {len(world.site_ids)} "
        f"site{'s' * (len(world.site_ids) > 1)}, {world.weather_name}, {world.loss:.0%} loss.",
        soft_wrap=True,
    )
    if not stepped:
        notes.print("Ctrl-C stops. Each drone shows as its level, . if off, or ^ if away recharging.")
        notes.print("Counted: the service's vehicles, a little behind, and the true number.")

    async def fly_and_count() -> None:
        if stepped:
            await fleet.run(slots, stepped=True)
            await counts.settle()
            return
        following = asyncio.create_task(counts.follow())
        try:
            await fleet.run(slots, stepped=False)
        finally:
            following.cancel()

    async def until_stopped() -> None:
        flight = asyncio.ensure_future(fly_and_count())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, flight.cancel)
        async with aclosing(connection):
            with suppress(asyncio.CancelledError):
                await flight

    with bar if stepped else nullcontext():
        asyncio.run(until_stopped())
    vehicles = {"vehicles_passed": counts.passed(), "vehicles_counted": counts.counted}
    summary = fleet.summary().model_copy(update=vehicles)
    if as_json:
        print_json(summary.model_dump())
    else:
        results.print("", _summary_table(summary, stepped), sep="\n")


def report_command(service: Service) -> str:
    """Return the command that writes the fleet's report. It leaves out the token, and any password."""
    url = httpx.URL(service.url).copy_with(userinfo=b"")
    return shlex.join(
        ["cgrdqn", "report", "--url", str(url), "--fleet", service.fleet, "--out", "report.html"]
    )


def _slot_line(fleet: SimulatedFleet, result: SlotResult, counts: Counts) -> str:
    state, outcome = result.state, result.outcome
    away = np.isnan(state.drones.position[:, 0])
    marks = "".join("^" if gone else ".123"[level] for level, gone in zip(result.levels, away, strict=True))
    return (
        f"slot {fleet.metrics.slots:<4} {marks + '  ' if len(marks) <= _MOST_DRONES_SHOWN else ''}"
        f"on {np.count_nonzero(result.levels)}/{state.max_active}  {outcome.power_w:3.0f} W  "
        f"accuracy {outcome.accuracy:.3f}  met {outcome.met.sum()}/{len(outcome.met)}  "
        f"lost {fleet.tally.requests_lost}/{fleet.tally.requests_sent}  "
        f"counted {'-' if counts.counted is None else counts.counted}/{counts.passed()}"
    )


def _summary_table(run: Summary, stepped: bool) -> Table:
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
    table.add_row("energy", f"{run.sensing_wh:.2f} Wh sensing, {run.flight_wh:.1f} Wh hovering")
    if run.always_on_wh:
        table.add_row("saved", saving(run.sensing_wh, run.always_on_wh, run.flight_wh))
    table.add_row(
        "link", f"{run.requests_sent} requests; {run.requests_lost} lost, and {run.replies_lost} replies"
    )
    if run.frames:
        table.add_row("frames", ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in run.frames.items()))
    return table
