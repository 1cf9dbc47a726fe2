"""cgrdqn simulate: the fleet alone, against a running service."""

import secrets
from typing import Annotated

import typer

from cgrdqn_cli import options
from cgrdqn_cli.remote import LOCAL_URL, UrlOption
from cgrdqn_cli.terminal import JsonFlag, notes, print_line


def simulate(
    url: UrlOption = LOCAL_URL,
    fleet: Annotated[
        str | None, typer.Option(help="A new fleet, or a live simulated one. Default: a new id.")
    ] = None,
    scenario: options.ScenarioOption = "reference",
    loss: options.LossOption = None,
    weather: options.WeatherOption = None,
    seed: options.SeedOption = 0,
    slots: options.SlotsOption = None,
    live: options.LiveFlag = False,
    scheduler: options.SchedulerOption = "cgr-dqn",
    clouds: options.CloudsFlag = False,
    frames: options.FramesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fly a simulated fleet against a running service."""
    from cgrdqn.world.scenario import load_scenario
    from cgrdqn_cli.run.flight import fly, report_command, world_to_fly
    from cgrdqn_drones.centre import Service
    from cgrdqn_drones.raw import RawFrames

    world = world_to_fly(load_scenario(scenario).under(weather, loss), seed)
    service = Service(url, options.client_token(), fleet or f"sim-{secrets.token_hex(3)}")
    print_line(f"Report: {report_command(service)}", notes)
    fly(world, service, scheduler, slots, live, RawFrames(clouds, frames), as_json)
