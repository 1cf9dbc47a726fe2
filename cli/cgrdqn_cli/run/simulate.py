"""cgrdqn simulate: the fleet alone, against a running service."""

import secrets
from typing import Annotated

import typer

from cgrdqn_cli.options import (
    CloudsFlag,
    FramesOption,
    LiveFlag,
    LossOption,
    ScenarioOption,
    SchedulerOption,
    SeedOption,
    SlotsOption,
    WeatherOption,
    client_token,
)
from cgrdqn_cli.remote import LOCAL_URL, UrlOption
from cgrdqn_cli.terminal import JsonFlag


def simulate(
    url: UrlOption = LOCAL_URL,
    fleet: Annotated[
        str | None, typer.Option(help="A new fleet, or a live simulated one. Default: a new id.")
    ] = None,
    scenario: ScenarioOption = "reference",
    loss: LossOption = None,
    weather: WeatherOption = None,
    seed: SeedOption = 0,
    slots: SlotsOption = None,
    live: LiveFlag = False,
    scheduler: SchedulerOption = "cgr-dqn",
    clouds: CloudsFlag = False,
    frames: FramesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fly a simulated fleet against a running service."""
    from cgrdqn.world.scenario import load_scenario
    from cgrdqn.world.world import World
    from cgrdqn_cli.run.flight import fly
    from cgrdqn_drones.fleet import Service
    from cgrdqn_drones.raw import RawFrames

    world = World(load_scenario(scenario).under(weather, loss), seed)
    service = Service(url, client_token(), fleet or f"sim-{secrets.token_hex(3)}")
    fly(world, service, scheduler, slots, live, RawFrames(clouds, frames), as_json)
