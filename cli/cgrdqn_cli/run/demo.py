"""cgrdqn demo: service, store and fleet together."""

import os
import secrets
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli import options
from cgrdqn_cli.terminal import JsonFlag, notes, print_line


def demo(
    scenario: options.ScenarioOption = "reference",
    loss: options.LossOption = None,
    weather: options.WeatherOption = None,
    seed: options.SeedOption = 0,
    slots: options.SlotsOption = None,
    live: options.LiveFlag = False,
    scheduler: options.SchedulerOption = "cgr-dqn",
    policy: options.PolicyOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. Default: a free one.")] = 0,
    redis_url: Annotated[
        str | None, typer.Option(help="Default: a private server that keeps nothing afterwards.")
    ] = None,
    clouds: options.CloudsFlag = False,
    frames: options.FramesOption = None,
    detector: options.DetectorOption = None,
    map_tiles: options.MapTilesOption = None,
    map_credit: options.MapCreditOption = "",
    as_json: JsonFlag = False,
) -> None:
    """Start the service, a store and a simulated fleet, and watch them work."""
    from cgrdqn.scheduling.registry import built_in
    from cgrdqn.world.scenario import load_scenario
    from cgrdqn_cli.run.background import background_service
    from cgrdqn_cli.run.flight import fly, report_command, world_to_fly
    from cgrdqn_drones.centre import Service
    from cgrdqn_drones.raw import RawFrames
    from cgrdqn_service.server import listen
    from cgrdqn_service.store.connection import MEMORY_URL
    from cgrdqn_service.store.private import find_server

    world = world_to_fly(load_scenario(scenario).under(weather, loss), seed)
    loaded, console = options.load_policy(policy), options.console_settings(map_tiles, map_credit)
    built_in(scheduler, loaded)
    own_store = redis_url not in (None, MEMORY_URL)
    if not redis_url and not find_server():
        redis_url = MEMORY_URL
        notes.print(f"No redis-server on PATH, so the store is {MEMORY_URL}, which keeps nothing.")
    raw, worker_options = RawFrames(clouds, frames), None
    if raw.modalities:
        worker_options = _worker_options(redis_url == MEMORY_URL, frames, detector)
    own_token = os.environ.get("CGRDQN_ADMIN_TOKEN")
    token = own_token or secrets.token_urlsafe(18)

    notes.print("Starting the service. The first start on a machine compiles for about 20 s.")
    with (
        listen("127.0.0.1", port) as listener,
        background_service(listener, redis_url, loaded.path, token, console, worker_options) as url,
    ):
        fleet = f"demo-{secrets.token_hex(3)}" if own_store else "demo"
        service = Service(url, token, fleet)
        if live or slots is None:
            operator = _operator_token(url, token)
            # It follows the #, which browsers send to no server.
            notes.print(f"Console: {url}/console/#fleet={fleet}&token={operator}", soft_wrap=True)
            command = f"CGRDQN_TOKEN={operator} {report_command(service)}"
            print_line(f"Report, while this runs: {command}", notes)
        notes.print(
            f"API at {url}/docs" + ("" if own_token else f", with this run's token {token}"), soft_wrap=True
        )
        fly(world, service, scheduler, slots, live, raw, as_json)


def _worker_options(in_memory: bool, frames: Path | None, detector: Path | None) -> list[str]:
    from cgrdqn.perception.camera import Camera

    if in_memory:
        raise InputError("raw frames need a worker, which needs a real Redis: apt install redis-server")
    if not frames:
        return []
    if not detector:
        raise InputError("--frames needs --detector MODEL.onnx. docs/guide/camera.md says how to get one")
    Camera(detector)  # Load it now, so that a bad file fails here and not in the worker's log.
    return ["--detector", str(detector)]


def _operator_token(url: str, admin_token: str) -> str:
    """Return a new one that lasts a day."""
    from cgrdqn.client.operator import Client
    from cgrdqn.protocol.access import IssuedToken, TokenRequest

    request = TokenRequest(name="demo", role="operator", expires_in_s=86_400)
    return Client(url, admin_token).once("POST", "/v1/tokens", request, IssuedToken).token
