"""Averages readings from many days into one typical day for each site."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cgrdqn.inputs.tables.codes import Mask, examples, factorize, pair
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S
from cgrdqn.model.arrays import Floats, Ints


@dataclass(frozen=True)
class Readings:
    """Counts by row and column. A count starts at its row's time plus its column's offset (under a day)."""

    site: Ints
    stream: Ints
    time_s: Ints
    offset_s: Ints
    """[columns], all different."""
    vehicles: Floats
    """[rows, columns], NaN where missing."""
    interval_s: Floats
    """[rows]: how long each count took."""
    row: Ints
    """[rows]: an index into the file's rows."""


def typical_days(readings: Readings, interval_s: Floats) -> Floats:
    """Return the mean count per interval for each hour, [sites, 24]. NaN for an hour never counted."""
    usual = _by_clock(readings)
    hours = np.ceil(interval_s / HOUR_S).astype(int).clip(max=24)
    usual = usual.loc[usual.index.repeat(hours[usual["site"]])]
    hour = (usual["clock_s"] // HOUR_S + usual.groupby(level=0).cumcount()).to_numpy() % 24
    cell, streams = usual["site"].to_numpy() * 24 + hour, usual["streams"].to_numpy()
    size = len(interval_s) * 24
    fullest = streams == _largest(cell, streams, size)[cell]
    sums = np.bincount(cell[fullest], usual["vehicles"].to_numpy()[fullest], size)
    times = np.bincount(cell[fullest], minlength=size)
    return np.where(times > 0, sums / times.clip(1), np.nan).reshape(-1, 24)


def without_weekends(readings: Readings) -> Readings:
    """Return the readings less Saturdays and Sundays, except at a site that would lose a whole stream."""
    is_weekend = ((readings.time_s[:, None] + readings.offset_s) // DAY_S + 3) % 7 >= 5
    counted, stream = ~np.isnan(readings.vehicles), readings.stream
    ever, on_weekdays = (
        np.bincount(stream, each.any(axis=1)) > 0 for each in (counted, counted & ~is_weekend)
    )
    needs_weekends = np.bincount(readings.site, (ever & ~on_weekdays)[stream]) > 0
    left_out = is_weekend & ~needs_weekends[readings.site, None]
    return replace(readings, vehicles=np.where(left_out, np.nan, readings.vehicles))


def _by_clock(readings: Readings) -> pd.DataFrame:
    """Return, per site and clock time, the most streams ever counted at once and their typical sum.

    Each stream is averaged over all its days, then weighted by how often it was present when the most
    streams were. So a missing approach does not lower the sum, and a renamed one is not counted twice.
    """
    time, times_s = factorize(readings.time_s)
    clock = factorize(times_s % DAY_S)[0][time]
    slot, moment = pair(readings.stream, time), pair(readings.site, time)
    stream_clock, site_clock = pair(readings.stream, clock), pair(readings.site, clock)
    moment_owner, stream_owner = site_clock[examples(moment)], site_clock[examples(stream_clock)]
    size, doubled = int(site_clock.max()) + 1, np.bincount(slot).max() > 1

    def weigh(counted: Mask) -> tuple[Floats, Floats, Floats]:
        # An hour that the clocks repeat has two readings, each worth half.
        weight = counted / np.bincount(slot, counted).clip(1)[slot] if doubled else counted.astype(float)
        streams = np.bincount(moment, weight).round().astype(float, copy=False)
        most = _largest(moment_owner, streams, size)
        fullest = (streams == most[moment_owner]).astype(float)
        days_at_fullest = np.bincount(stream_clock, weight * fullest[moment])
        share = days_at_fullest / np.bincount(moment_owner, fullest, size).clip(1)[stream_owner]
        return weight, most, share / np.bincount(stream_clock, weight).clip(1)

    sums, mosts = np.empty((2, len(readings.offset_s), size))
    weighed = None
    for column, vehicles in enumerate(readings.vehicles.T):
        counted = ~np.isnan(vehicles)
        if weighed is None or not np.array_equal(counted, weighed):
            weighed, (weight, most, share) = counted, weigh(counted)
        totals = np.bincount(stream_clock, np.fmax(vehicles * weight if doubled else vehicles, 0))
        sums[column], mosts[column] = np.bincount(stream_owner, share * totals, size), most
    columns, owners = np.nonzero(mosts)
    rows = examples(site_clock)[owners]
    return pd.DataFrame(
        {
            "site": readings.site[rows],
            "clock_s": (readings.time_s[rows] + readings.offset_s[columns]) % DAY_S,
            "streams": mosts[columns, owners],
            "vehicles": sums[columns, owners],
        }
    )


def _largest(codes: Ints, values: Floats, size: int) -> Floats:
    largest = np.zeros(size)
    np.maximum.at(largest, codes, values)
    return largest
