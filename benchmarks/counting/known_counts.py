"""What the benchmarks of the estimates and the forecast share: counts as arrays or bins, and a score."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import BIN_S, CountBin, MovementCount
from cgrdqn.traffic.series import DAY_BINS, Series, bin_number, local_clock

MELBOURNE, CHICAGO = ZoneInfo("Australia/Melbourne"), ZoneInfo("America/Chicago")
SITE = WatchedSite(id="site", lat=0, lon=0)
TURNS = ("left", "through", "right")
MOVEMENTS = [(approach, turn) for approach in ("NB", "SB", "EB", "WB") for turn in TURNS]


def in_real_time(first, by_wall_clock, zone):
    """The clock and the counts of the bins that really passed, from counts by wall clock since `first`."""
    last = first + timedelta(seconds=BIN_S * len(by_wall_clock))
    numbers = range(bin_number(first.replace(tzinfo=zone)), bin_number(last.replace(tzinfo=zone)))
    clock = local_clock(numbers, zone)
    return clock, by_wall_clock[clock - clock[0]]


def melbourne(path):
    """The clock of October 2006 (T,), and each site's counts by approach (T, A). NaN is missing."""
    table = pd.read_csv(path)
    counts = table.loc[:, "0:00":"23:45"].set_axis(pd.to_datetime(table["Start Time"], dayfirst=True).dt.day)
    sites = []
    for _, site in table.groupby("SCATS Number"):
        approaches = [
            counts.iloc[each.index].reindex(range(1, 32)) for _, each in site.groupby("VR Internal Loc")
        ]
        by_wall_clock = np.column_stack([each.to_numpy(float).ravel() for each in approaches])
        clock, vehicles = in_real_time(datetime(2006, 10, 1), by_wall_clock, MELBOURNE)
        sites.append(vehicles)
    return clock, sites


def watched(clock, truth, share):
    """The series that watching the bins where `share` (T,) is 1 gives."""
    share = np.isfinite(truth) * share
    return Series(clock, np.nan_to_num(truth) * share, float(BIN_S) * share)


def day_start(clock, day):
    """The index of the first bin of a day, counted from 0."""
    return int(np.searchsorted(np.maximum.accumulate(clock), clock[0] + day * DAY_BINS))


def count_bins(first, counts, watched_s):
    """The bins, from `first` on, that hold (T, 12) counts of `MOVEMENTS`."""
    return [
        CountBin(
            site=SITE.id,
            start=first + timedelta(seconds=BIN_S * int(index)),
            watched_s=watched_s[index],
            movements=[
                MovementCount(
                    approach=approach, turn=turn, exit=approach, vehicle_class="car", vehicles=count
                )
                for (approach, turn), count in zip(MOVEMENTS, counts[index], strict=True)
                if count
            ],
            unassigned=0,
            approaches=[],
        )
        for index in np.flatnonzero(watched_s)
    ]


def by_level(periods, truth):
    """What `score` takes, for totals, approaches and movements, from (P, 12) true counts."""
    rows = {"total": [], "approach": [], "movement": []}
    for period, counts in zip(periods, truth, strict=True):
        if period.total.basis != "estimated":
            continue
        true = dict(zip(MOVEMENTS, counts, strict=True))
        pairs = {
            "total": [(period.total, counts.sum())],
            "approach": [
                (volume, sum(true[approach, turn] for turn in TURNS))
                for approach, volume in period.approaches.items()
            ],
            "movement": [(each, true[each.approach, each.turn]) for each in period.movements],
        }
        for level, found in pairs.items():
            rows[level] += [(volume.vehicles, volume.low, volume.high, count) for volume, count in found]
    return {level: np.transpose(found) for level, found in rows.items()}


def score(found):
    """A line on estimates (4, N): their values, lows and highs, and the truth."""
    value, low, high, truth = found[:, np.isfinite(found).all(axis=0)]
    error, busy = np.abs(value - truth), truth >= 100
    of_busy = f"{np.mean(error[busy] / truth[busy]):6.1%}" if busy.any() else "     -"
    held = np.mean((low <= truth) & (truth <= high))
    cases = f"known {len(truth)} of {found.shape[1]}"
    return f"error {error.sum() / truth.sum():6.1%}  of 100 or more {of_busy}  held {held:6.1%}  {cases}"
