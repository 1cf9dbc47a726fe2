"""Options that several commands share."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cgrdqn.errors import InputError
from cgrdqn.model.settings import WeatherName

if TYPE_CHECKING:
    from cgrdqn.protocol.views import ConsoleSettings
    from cgrdqn.scheduling.policy import Policy

ScenarioOption = Annotated[
    str,
    typer.Option(
        "--scenario", help="reference, district, city, cameras, town, or a file.", metavar="NAME_OR_FILE"
    ),
]
SchedulerOption = Annotated[
    str, typer.Option("--scheduler", help="cgr-dqn, margin, myopic, thrifty, greedy or pso.", metavar="NAME")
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
FramesRedisOption = Annotated[
    str | None,
    typer.Option(
        "--frames-redis-url",
        envvar="CGRDQN_FRAMES_REDIS_URL",
        help="Another Redis, for raw frames' content alone.",
    ),
]
DataDirOption = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        envvar="CGRDQN_DATA_DIR",
        help="For the token, the private store and its archive. Default: your own app folder.",
    ),
]
LogFormatOption = Annotated[
    Literal["json", "text"] | None,
    typer.Option(
        "--log-format", envvar="CGRDQN_LOG_FORMAT", help="Default: text on a terminal, and otherwise JSON."
    ),
]
DetectorOption = Annotated[
    Path | None,
    typer.Option(
        "--detector", envvar="CGRDQN_DETECTOR", metavar="MODEL.onnx", help="A YOLOv8 export, for images."
    ),
]
CloudsFlag = Annotated[
    bool, typer.Option("--clouds", help="Upload ray-cast point clouds, for a worker to read.")
]
FramesOption = Annotated[
    Path | None,
    typer.Option("--frames", metavar="FOLDER", help="Upload these pictures as the cameras' frames."),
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
    from cgrdqn.protocol.views import ConsoleSettings
    from cgrdqn_service.api.routes.console import tile_origin

    if map_tiles:
        tile_origin(map_tiles)
    return ConsoleSettings(map_tiles=map_tiles, map_credit=map_credit)


def data_folder(given: Path | None) -> Path:
    return given or Path(typer.get_app_dir("cgrdqn"))


def start_logs(log_format: Literal["json", "text"] | None) -> None:
    from cgrdqn_cli.terminal import printable
    from cgrdqn_service.logs import configure_logs

    configure_logs(log_format or ("text" if sys.stderr.isatty() else "json"), printable)


def client_token() -> str:
    if token := os.environ.get("CGRDQN_TOKEN"):
        return token
    raise InputError(
        "set CGRDQN_TOKEN to the service's bearer token. `cgrdqn serve` says where it keeps that"
    )
