"""A track file's own times as Unix time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.tracks.reader import Tracks
from cgrdqn.model.arrays import Floats

_QUARTER_S, _DAY_S = 900, 86_400
_EPOCH = datetime(1970, 1, 1)
_LATEST = datetime(2200, 1, 1)


def unix_times(tracks: Tracks, zone: ZoneInfo, start: datetime | None) -> tuple[Floats, ZoneInfo]:
    """Return the samples' times, and the zone to show them in.

    `start` is a simulation's second 0, or the day of a file that has no dates. Without it, both are on
    1 January 1970 in UTC, which shows the file's own clock.
    """
    clock, times_s = tracks.clock, tracks.clock_s
    if clock == "unclear date":
        raise InputError("its dates could have the day or the month first; say which with --date-order")
    if start and clock in ("local", "utc"):
        raise InputError("--start is for tracks without dates, and these have their own")
    if not 0 <= tracks.span_s[1] < (_LATEST - _EPOCH).total_seconds() or tracks.span_s[0] < -_DAY_S:
        raise InputError(f"its times are not between {_EPOCH.year} and {_LATEST.year}")
    if clock == "simulation" and start:
        times_s = times_s + start.replace(tzinfo=start.tzinfo or zone).timestamp()
    elif clock == "time of day" and start:
        times_s = _from_local(times_s + (start.date() - _EPOCH.date()).days * _DAY_S, zone)
    elif clock == "local":
        times_s = _from_local(times_s, zone)
    elif clock != "utc":
        zone = ZoneInfo("UTC")
    return times_s, zone


def _from_local(local_s: Floats, zone: ZoneInfo) -> Floats:
    quarters, quarter = np.unique(local_s // _QUARTER_S, return_inverse=True)
    offsets_s = [_offset_s(_EPOCH + timedelta(seconds=each * _QUARTER_S), zone) for each in quarters.tolist()]
    offset_s: Floats = np.array(offsets_s)[quarter]
    return local_s - offset_s


def _offset_s(local: datetime, zone: ZoneInfo) -> float:
    before, after = (zone.utcoffset(local.replace(fold=fold)) or timedelta() for fold in (0, 1))
    if before != after:
        fate = "comes twice" if before > after else "is skipped"
        raise InputError(
            f"as the clocks change in {zone.key}, {local:%Y-%m-%d %H:%M} {fate}. "
            f"Write the times with their UTC offsets, as in {local.replace(tzinfo=zone).isoformat()}"
        )
    return before.total_seconds()
