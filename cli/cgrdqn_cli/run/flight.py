"""Flying a simulated fleet from the terminal: a line for each live slot, then the summary."""

import asyncio
import shlex
import signal
from contextlib import aclosing, nullcontext, suppress

import httpx

from cgrdqn.client.http import Connection
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import SlotResult, World
from cgrdqn_cli.run.flight_words import event_line, opening_lines, slot_line, summary_table
from cgrdqn_cli.terminal import notes, print_json, print_line, progress_bar, results
from cgrdqn_drones.centre import Service
from cgrdqn_drones.counts import Counts
from cgrdqn_drones.fleet import SimulatedFleet
from cgrdqn_drones.raw import RawFrames
from cgrdqn_drones.specs import start_of_run


def world_to_fly(scenario: Scenario, seed: int) -> World:
    if not scenario.docks:
        return World(scenario, seed)
    from cgrdqn_drones.docked.joining import world_under_way  # It loads the planner.

    return world_under_way(scenario, seed)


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
            for line in (*map(event_line, fleet.events), slot_line(fleet, result, counts)):
                print_line(line, notes if as_json else results)

    fleet = SimulatedFleet(world, service, scheduler, on_slot, raw)
    connection = Connection(service.url, service.token, service.transport())
    counts = Counts(world, connection, service.fleet, start_of_run(world, stepped))
    for line in opening_lines(world, service.fleet, stepped):
        print_line(line, notes)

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
        results.print("", summary_table(summary, stepped), sep="\n")


def report_command(service: Service) -> str:
    """Return the command that writes the fleet's report. It leaves out the token, and any password."""
    url = httpx.URL(service.url).copy_with(userinfo=b"")
    return shlex.join(
        ["cgrdqn", "report", "--url", str(url), "--fleet", service.fleet, "--out", "report.html"]
    )
