"""Options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn.model.settings import WeatherName

if TYPE_CHECKING:
    from cgrdqn.operations.views import ConsoleSettings
    from cgrdqn.scheduling.policy import Policy

ScenarioOption = Annotated[
    str,
    typer.Option("--scenario", help="reference, district, city, cameras, or a file.", metavar="NAME_OR_FILE"),
]
SchedulerOption = Annotated[
    str, typer.Option("--scheduler", help="cgr-dqn, myopic, thrifty, greedy or pso.", metavar="NAME")
]
PolicyOption = Annotated[
    Path | None,
    typer.Option("--policy", envvar="CGRDQN_POLICY", help="A policy file, instead of the shipped one."),
]
RedisOption = Annotated[
    str | None,
    typer.Option(
        "--redis-url", envvar="CGRDQN_REDIS_URL", help="redis://... or memory://. Default: a private server."
    ),
]
MapTilesOption = Annotated[
    str | None,
    typer.Option(
        "--map-tiles",
        envvar="CGRDQN_MAP_TILES",
        metavar="URL",
        help="Tiles for the console's map, with {z}, {x} and {y}. Default: none, so no internet is needed.",
    ),
]
MapCreditOption = Annotated[
    str, typer.Option("--map-credit", envvar="CGRDQN_MAP_CREDIT", help="The credit that those tiles ask for.")
]
LossOption = Annotated[
    float | None,
    typer.Option(
        "--loss", min=0, max=1, help="Chance of losing each request and each reply. Default: drawn."
    ),
]
WeatherOption = Annotated[
    WeatherName | None, typer.Option("--weather", help="Default: drawn from the scenario's.")
]
SeedOption = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, help="The same seed gives the same run.")
]
SlotsOption = Annotated[
    int | None,
    typer.Option("--slots", min=1, help="Step through this many slots at full speed. Default: run live."),
]
JobsOption = Annotated[int, typer.Option("--jobs", min=1, max=256, help="Processes to run episodes in.")]
LiveFlag = Annotated[bool, typer.Option("--live", help="Run --slots in real time instead.")]


def load_policy(path: Path | None) -> "Policy":
    from cgrdqn.scheduling.policy import SHIPPED, Policy

    return Policy(path or SHIPPED)


def console_settings(map_tiles: str | None, map_credit: str) -> "ConsoleSettings":
    from cgrdqn.operations.views import ConsoleSettings
    from cgrdqn_service.api.routes.console import tile_origin

    if map_tiles:
        tile_origin(map_tiles)
    return ConsoleSettings(map_tiles=map_tiles, map_credit=map_credit)


def client_token() -> str:
    if token := os.environ.get("CGRDQN_TOKEN"):
        return token
    raise InputError(
        "set CGRDQN_TOKEN to the service's bearer token. `cgrdqn serve` says where it keeps that"
    )
