"""Reads the telemetry that DJI's drones write as subtitles beside each video."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from cgrdqn.errors import InputError
from cgrdqn.files import read_text
from cgrdqn.perception.camera.pose_tags import field_of_view_deg
from cgrdqn.protocol.uploads import CameraPose

MAX_BYTES = 100_000_000
MIN_HEIGHT_M = 5
"""Any lower, the drone is taking off or landing."""
_CUE_S, _STALE_S = 0.2, 5
"""Newer models write a cue for every frame. One this often is kept, and stands for this long."""
_MAX_CUE_CHARACTERS = 2_000
_NUMBER = r"([-+]?\d{1,6}(?:\.\d{1,20})?)"
_TIMING = re.compile(r"^[ \t]*+(\d{1,3}):(\d\d):(\d\d)[,.](\d{3}) ?-->.*", re.MULTILINE)
_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?) +(\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
_GPS = re.compile(rf"(?:gps|rtk) ?\({_NUMBER}, ?{_NUMBER}, ?{_NUMBER}(m?)\)")
_GIMBAL = re.compile(rf"g\.pry ?\({_NUMBER}[^,)]?, ?{_NUMBER}[^,)]?, ?{_NUMBER}[^,)]?\)")
_FIELDS = {
    name: re.compile(rf"\b(?:{keys})[ :]++{_NUMBER}")
    for name, keys in {
        "lat": "latitude",
        "lon": "longt?itude",
        "height_m": "rel_alt|barometer|h|hb|altitude",
        "yaw_deg": "gb_yaw",
        "pitch_deg": "gb_pitch",
        "roll_deg": "gb_roll",
        "focal_mm": "focal_len",
        "zoom": "dzoom_ratio",
    }.items()
}


@dataclass(frozen=True)
class Flight:
    began: datetime | None
    """The video's start on the drone's clock: local time, with no zone."""
    times_s: list[float]
    cues: list[dict[str, float]]
    """Fields of a `CameraPose`, and `focal_mm` as on 35 mm film. Heights are above the take-off point."""

    @property
    def stated(self) -> set[str]:
        """The fields of a `CameraPose` that it gives."""
        return {"fov_deg" if name == "focal_mm" else name for cue in self.cues for name in cue}

    def pose_at(
        self, time_s: float, size_px: tuple[int, int], given: Mapping[str, float]
    ) -> CameraPose | None:
        """Return the pose, if it is known then and aloft. `given` fields replace or complete its own."""
        nearest = max(bisect_right(self.times_s, time_s) - 1, 0)
        fields = dict(self.cues[nearest])
        if focal_mm := fields.pop("focal_mm", None):
            fields["fov_deg"] = field_of_view_deg(focal_mm, size_px)
        fields |= given
        if abs(time_s - self.times_s[nearest]) <= _STALE_S and fields.get("height_m", 0) >= MIN_HEIGHT_M:
            with suppress(ValidationError):
                return CameraPose(**fields)
        return None


def read_srt(path: Path) -> Flight:
    """Return a flight's cues that have a position. One that was cut off, or has no fix, is left out."""
    began, times_s, cues = None, list[float](), []
    for time_s, text in _cues(read_text(path, MAX_BYTES).lower().replace("\xa0", " ")):
        if times_s and time_s < times_s[-1] + _CUE_S:
            continue
        if not began and (clock := _CLOCK.search(text)):
            year, month, day, hour, minute, second, ms = map(int, clock.groups("0"))
            with suppress(ValueError, OverflowError):
                began = datetime(year, month, day, hour, minute, second, 1000 * ms) - timedelta(
                    seconds=time_s
                )
        fields = _fields(text)
        lat, lon = fields.get("lat", 999), fields.get("lon", 999)
        if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
            times_s.append(time_s)
            cues.append(fields)
    if not cues:
        raise InputError(f"{path}: it holds no DJI telemetry with a position. Did the drone have a GPS fix?")
    return Flight(began, times_s, cues)


def _cues(text: str) -> Iterator[tuple[float, str]]:
    timings = _TIMING.finditer(text)
    timing = next(timings, None)
    while timing:
        following, (hours, minutes, seconds, ms) = next(timings, None), map(int, timing.groups())
        end = min(following.start() if following else len(text), timing.end() + _MAX_CUE_CHARACTERS)
        yield 3600 * hours + 60 * minutes + seconds + ms / 1000, text[timing.end() : end]
        timing = following


def _fields(text: str) -> dict[str, float]:
    written = {name: found[1] for name, pattern in _FIELDS.items() if (found := pattern.search(text))}
    fields = {name: float(value) for name, value in written.items()}
    if gps := _GPS.search(text):
        first, second = float(gps[1]), float(gps[2])
        # The Matrice 300 ends with a height in metres, and puts latitude first. The rest count satellites.
        is_lat_first = abs(second) > 90 or (gps[4] and abs(first) <= 90)
        fields["lat"], fields["lon"] = (first, second) if is_lat_first else (second, first)
    if gimbal := _GIMBAL.search(text):
        fields["pitch_deg"], fields["roll_deg"], fields["yaw_deg"] = map(float, gimbal.groups())
    if written.get("focal_mm", "").isdigit():  # In tenths.
        fields["focal_mm"] /= 10
    # No zoom is 1 or 10000. The focal length may or may not include any other.
    if fields.pop("zoom", 1) not in (1, 10_000) or fields.get("focal_mm", 0) <= 0:
        fields.pop("focal_mm", None)
    return fields
