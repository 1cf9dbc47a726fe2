"""A track file's own times as Unix time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.tracks.reader import Tracks
from cgrdqn.model.arrays import Floats

_HOUR_S, _DAY_S = 3_600, 86_400
_EPOCH = datetime(1970, 1, 1)
_LATEST = datetime(2200, 1, 1)


def unix_times(tracks: Tracks, zone: ZoneInfo, start: datetime | None) -> tuple[Floats, Floats, ZoneInfo]:
    """Return the samples' times, the (n, 2) spans that were recorded, and the zone to show them in.

    `start` is a simulation's second 0, or the day of a file that has no dates. Without it, both are on
    1 January 1970 in UTC, which shows the file's own clock.
    """
    clock, times_s = tracks.clock, np.append(tracks.clock_s, tracks.recorded_s)
    if clock == "unclear date":
        raise InputError("its dates could have the day or the month first; say which with --date-order")
    if start and clock in ("local", "utc"):
        raise InputError("--start is for tracks without dates, and these have their own")
    if not 0 <= times_s.max() < (_LATEST - _EPOCH).total_seconds() or times_s.min() < -_DAY_S:
        raise InputError(f"its times are not between {_EPOCH.year} and {_LATEST.year}")
    if clock == "simulation" and start:
        times_s += start.replace(tzinfo=start.tzinfo or zone).timestamp()
    elif clock == "time of day" and start:
        times_s = _from_local(times_s + (start.date() - _EPOCH.date()).days * _DAY_S, zone)
    elif clock == "local":
        times_s = _from_local(times_s, zone)
    elif clock != "utc":
        zone = ZoneInfo("UTC")
    return times_s[: len(tracks.clock_s)], times_s[len(tracks.clock_s) :].reshape(-1, 2), zone


def _from_local(local_s: Floats, zone: ZoneInfo) -> Floats:
    hours, hour = np.unique(local_s // _HOUR_S, return_inverse=True)
    offsets = [zone.utcoffset(_EPOCH + timedelta(hours=each)) or timedelta() for each in hours.tolist()]
    offset_s: Floats = np.array([offset.total_seconds() for offset in offsets])[hour]
    return local_s - offset_s
