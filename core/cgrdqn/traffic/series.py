"""Counts in consecutive 15-minute bins, as arrays on the local clock."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.protocol.counting.counts import BIN_S, WHOLE_S, CountBin

HOUR_BINS = 3600 // BIN_S
DAY_BINS = 24 * HOUR_BINS
HISTORY_DAYS = 28
HISTORY_BINS = HISTORY_DAYS * DAY_BINS
HISTORY_S = HISTORY_BINS * BIN_S
"""Counts further than this from a bin play no part in its estimate."""


class Series(NamedTuple):
    """One stream of traffic, such as a site's or an approach's, in T consecutive bins."""

    clock: Ints
    """(T,) from `local_clock`."""
    vehicles: Floats
    """(T,) those that were counted."""
    watched_s: Floats
    """(T,) 0 where nobody watched."""

    @property
    def is_whole(self) -> Bools:
        return self.watched_s >= WHOLE_S


def bin_number(time: datetime) -> int:
    """Return the number of the bin that holds `time`, from 1970 in UTC."""
    return int(time.timestamp() // BIN_S)


@lru_cache(maxsize=8)
def local_clock(numbers: range, zone: ZoneInfo) -> Ints:
    """Return (T,) what the wall clock shows as each bin starts, in bins since its own 1970.

    It skips and repeats at a clock change.
    """
    offsets = (datetime.fromtimestamp(number * BIN_S, zone).utcoffset() for number in numbers)
    shifts = [round(offset.total_seconds() / BIN_S) if offset else 0 for offset in offsets]
    clock: Ints = np.arange(numbers.start, numbers.stop) + np.array(shifts, np.int64)
    clock.flags.writeable = False
    return clock


def weekday(clock: Ints) -> Ints:
    """Return the day of the week, with Monday as 0."""
    return (clock // DAY_BINS + 3) % 7


def by_index(site_id: str, bins: Sequence[CountBin], numbers: range) -> dict[int, CountBin]:
    """Return the site's bins that lie in `numbers`, by their index in it."""
    first, size = numbers.start, len(numbers)
    own = {bin_number(each.start) - first: each for each in bins if each.site == site_id}
    return {index: each for index, each in own.items() if 0 <= index < size}


def totals(bins: dict[int, CountBin], numbers: range, zone: ZoneInfo, now: datetime | None) -> Series:
    """Return the series of all vehicles. The bin that holds `now` is not whole, however near its end."""
    vehicles, watched_s = np.zeros((2, len(numbers)))
    vehicles[list(bins)] = [each.vehicles for each in bins.values()]
    watched_s[list(bins)] = np.minimum([each.watched_s for each in bins.values()], BIN_S).round(3)
    if now is not None:
        unfinished = watched_s[max(0, bin_number(now) - numbers.start) :]
        np.minimum(unfinished, WHOLE_S - 1, out=unfinished)
    return Series(local_clock(numbers, zone), vehicles, watched_s)
