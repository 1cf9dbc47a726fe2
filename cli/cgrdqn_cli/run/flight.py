"""Flying a simulated fleet from the terminal: a line for each live slot, then the summary."""

import asyncio
import signal
from contextlib import nullcontext, suppress

import numpy as np
from rich.table import Table

from cgrdqn.world.world import SlotResult, World
from cgrdqn_cli.terminal import notes, print_json, printable, progress_bar, results, saving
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
            (notes if as_json else results).print(_slot_line(fleet, result), soft_wrap=True)

    fleet = SimulatedFleet(world, service, scheduler, on_slot, raw)
    notes.print(
        f"Fleet {service.fleet}: {len(world.levels)} simulated drones over {len(world.site_ids)} "
        f"site{'s' * (len(world.site_ids) > 1)}, {world.weather_name}, {world.loss:.0%} loss.",
        soft_wrap=True,
    )
    if not stepped:
        notes.print("Ctrl-C stops. Each drone shows as its level, . if off, or ^ if away recharging.")

    async def until_stopped() -> None:
        flight = asyncio.ensure_future(fleet.run(slots, stepped=stepped))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, flight.cancel)
        with suppress(asyncio.CancelledError):
            await flight

    with bar if stepped else nullcontext():
        asyncio.run(until_stopped())
    if as_json:
        print_json(fleet.summary().model_dump())
    else:
        results.print("", _summary_table(fleet.summary()), sep="\n")


def _slot_line(fleet: SimulatedFleet, result: SlotResult) -> str:
    state, outcome = result.state, result.outcome
    away = np.isnan(state.drones.position[:, 0])
    marks = "".join("^" if gone else ".123"[level] for level, gone in zip(result.levels, away, strict=True))
    return (
        f"slot {fleet.metrics.slots:<4} {marks + '  ' if len(marks) <= _MOST_DRONES_SHOWN else ''}"
        f"on {np.count_nonzero(result.levels)}/{state.max_active}  {outcome.power_w:3.0f} W  "
        f"accuracy {outcome.accuracy:.3f}  met {outcome.met.sum()}/{len(outcome.met)}  "
        f"lost {fleet.tally.requests_lost}/{fleet.tally.requests_sent}"
    )


def _summary_table(run: Summary) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_row(
        "run", f"{run.slots} slots of {printable(run.scenario)} under {run.scheduler}, seed {run.seed}"
    )
    for name, share, accuracy, basis in (
        ("sites met", run.met_share, run.mean_accuracy, "by true loss rates"),
        ("achieved", run.achieved_met_share, run.achieved_mean_accuracy, "by uploads that arrived"),
    ):
        table.add_row(name, f"{share:.1%} of site-slots, accuracy {accuracy:.3f}, {basis}")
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
