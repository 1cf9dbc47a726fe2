"""The options of cgrdqn count that only a video has."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from cgrdqn.errors import InputError

_SUFFIXES = "3gp asf avi flv h264 h265 hevc lrf m2ts m4v mjpeg mkv mov mp4 mpeg mpg mts ts webm wmv"


def _video(name: str, help: str, **more: Any) -> Any:
    return typer.Option(name, help=help, rich_help_panel="A video", show_default=False, **more)


def place_option(name: str, help: str, **more: Any) -> Any:
    panel = "A video's place on the ground, for --sites or --drone. Default: the .SRT beside it"
    return typer.Option(name, help=help, rich_help_panel=panel, **more)


LinesOption = Annotated[
    Path | None, _video("--lines", "Count the crossings of lines in the first frame.", metavar="FILE.json")
]
ModelOption = Annotated[
    str | None,
    _video(
        "--detector",
        "A YOLOv8 export: a path, or a name on the Hugging Face hub. Default: Geo-trax's, fetched once.",
        metavar="MODEL",
        envvar="CGRDQN_DETECTOR",
    ),
]
ScaleOption = Annotated[
    float | None, _video("--scale", "Resize frames so that cars are the size that the detector knows.")
]
FpsOption = Annotated[float | None, _video("--fps", "Frames a second to search, 1 to 30. Default: 5.")]
TilesFlag = Annotated[
    bool | None,
    _video("--tiles/--no-tiles", "Search large frames in tiles. Default: but for Geo-trax's model."),
]
ClassesOption = Annotated[
    list[str] | None,
    _video("--vehicle", "A class to count; repeat it. Default: those named like vehicles.", metavar="CLASS"),
]
ThreadsOption = Annotated[
    int | None, _video("--threads", "For the detector. Default: all cores but one, up to 4.", min=1, max=256)
]
PictureOption = Annotated[Path | None, _video("--picture", "Draw every track and line.", metavar="FILE.png")]
AnnotatedOption = Annotated[
    Path | None, _video("--annotated", "Write the video with its vehicles marked.", metavar="FILE.mp4")
]
DroneOption = Annotated[
    str | None,
    _video("--drone", "Fly as this drone of --fleet, and upload tracks under its lease.", metavar="ID"),
]
FleetOption = Annotated[str | None, _video("--fleet", "Its fleet's id.", metavar="ID", envvar="CGRDQN_FLEET")]
SrtOption = Annotated[Path | None, place_option("--srt", "DJI's telemetry.", metavar="FILE.SRT")]
ControlPointsOption = Annotated[
    Path | None,
    place_option("--control-points", "x, y, lat and lon of places in the first frame.", metavar="FILE.csv"),
]


@dataclass(frozen=True)
class VideoOptions:
    lines: Path | None = None
    scale: float | None = None
    fps: float | None = None
    tiles: bool | None = None
    vehicles: list[str] | None = None
    threads: int | None = None
    picture: Path | None = None
    annotated: Path | None = None
    drone: str | None = None
    srt: Path | None = None
    control_points: Path | None = None
    pose: dict[str, float] = field(default_factory=dict)
    """The fields of a `CameraPose` that were given."""


def require_extra() -> None:
    if not all(map(find_spec, ("av", "cv2", "huggingface_hub"))):
        raise InputError(
            "a video needs the video extra. In the checkout: pip install -c constraints.txt '.[video]'"
        )


def is_video(source: str, options: VideoOptions) -> bool:
    is_stream = "://" in source or source == "-"
    return is_stream or Path(source).suffix[1:].lower() in _SUFFIXES.split() or options != VideoOptions()
