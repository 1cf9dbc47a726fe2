"""Where a video was taken, from whichever of a pose, telemetry or control points was given."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.protocol.uploads import CameraPose
from cgrdqn.video.control_points import read_control_points
from cgrdqn.video.dji_srt import MIN_HEIGHT_M, read_srt
from cgrdqn.video.ground import Ground, PosedGround
from cgrdqn_cli.remote import checked
from cgrdqn_cli.study.video_options import VideoOptions
from cgrdqn_cli.terminal import notes, print_line

_POSE = "--lat, --lon, --height-m, --fov-deg and --yaw-deg"
_NEEDED = {
    "height_m": "--height-m, above the road",
    "fov_deg": "--fov-deg, across the frame's width",
    "yaw_deg": "--yaw-deg, the bearing of the first frame's top",
}


@dataclass(frozen=True)
class Place:
    ground: Ground
    position_at: Callable[[float], tuple[float, float]]
    """The drone's latitude and longitude at a time in the video."""
    began: datetime | None = None


def place_of(source: str, size_px: tuple[int, int], options: VideoOptions) -> Place:
    given = options.pose
    if options.control_points:
        if given or options.srt:
            raise InputError("--control-points places the video by itself, so give no pose and no --srt")
        surveyed = read_control_points(options.control_points)
        return Place(surveyed, lambda _: surveyed.middle)
    if srt := options.srt or (None if given.keys() & {"lat", "lon"} else _srt_beside(Path(source))):
        return _from_telemetry(srt, size_px, given)
    if not given:
        raise InputError(f"say where the video was taken, with --srt, --control-points, or {_POSE}")
    pose = _pose(given)
    return Place(PosedGround(pose), lambda _: (pose.lat, pose.lon))


def _srt_beside(video: Path) -> Path | None:
    named = (video.parent / f"{video.stem}{suffix}" for suffix in (".SRT", ".srt"))
    return next((path for path in named if path.is_file()), None)


def _from_telemetry(srt: Path, size_px: tuple[int, int], given: dict[str, float]) -> Place:
    flight = read_srt(srt)
    _pose({"lat": 0, "lon": 0, "height_m": 1, "fov_deg": 1} | given)
    known = flight.stated | given.keys()
    if missing := [option for name, option in _NEEDED.items() if name not in known]:
        raise InputError(f"{srt} holds only part of the pose. Give {'; '.join(missing)}")
    first = next(filter(None, (flight.pose_at(time_s, size_px, given) for time_s in flight.times_s)), None)
    if not first:
        raise InputError(
            f"{srt}: the drone is never {MIN_HEIGHT_M} m above its take-off point. Give --height-m"
        )
    stated = ", ".join(f"{name} {value:.9g}" for name, value in first if name in flight.stated - given.keys())
    assumed = "" if "pitch_deg" in known else ". The camera is taken to look straight down"
    print_line(f"From {srt}: {stated}{assumed}", notes)
    has_heading = "yaw_deg" not in given
    ground = PosedGround(lambda time_s: flight.pose_at(time_s, size_px, given), has_heading=has_heading)

    def position_at(time_s: float) -> tuple[float, float]:
        pose = flight.pose_at(time_s, size_px, given) or first
        return pose.lat, pose.lon

    return Place(ground, position_at, flight.began)


def _pose(fields: dict[str, float]) -> CameraPose:
    try:
        return checked(CameraPose, **fields)
    except InputError as error:
        raise InputError(f"the pose ({_POSE}): {error}") from None
