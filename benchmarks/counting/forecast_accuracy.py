"""The forecast beside simple rules on Melbourne's SCATS counts of October 2006 (VicRoads).

Usage: python benchmarks/counting/forecast_accuracy.py SCATS_CSV [--tuning]
"""

import sys

import numpy as np
from known_counts import day_start, melbourne, watched

from cgrdqn.traffic.forecast import last_bins
from cgrdqn.traffic.series import DAY_BINS, HOUR_BINS

STEPS, WEEK = 4, 7 * DAY_BINS
TUNING_DAYS, TEST_DAYS = (14, 21), (21, 31)
"""Counted from 0, so the 15th to the 21st, and the 22nd to the 31st. The clocks change on the 29th."""
STRIDE = 5
"""Quarter-hours between forecasts. It shares no factor with a day, so every time of day has its turn."""


def rules(clock, vehicles, end):
    """Simple forecasts, in local time, of the bins from `end` on."""
    wanted = clock[end - 1 : end + STEPS] - WEEK * np.arange(1, 5)[:, None]
    earlier = np.where(wanted >= clock[0], vehicles[np.searchsorted(clock, wanted)], np.nan)
    mean = np.ma.masked_invalid(earlier).mean(axis=0).filled(np.nan)
    return {
        "same as now": np.full(STEPS, vehicles[end - 1]),
        "same time last week": earlier[0, 1:],
        "mean of earlier weeks": mean[1:],
        "that, plus half of today's excess": mean[1:] + (vehicles[end - 1] - mean[0]) / 2,
    }


def forecasts(clock, vehicles, end, seen):
    """The forecast and its interval (3, STEPS), from all that came before `end` and from parts of it."""
    age = end - np.arange(end + STEPS)
    patterns = {
        "forecast": True,
        "forecast, 30 % of history unseen": seen[: end + STEPS],
        "forecast, one quarter-hour in four": clock[: end + STEPS] % HOUR_BINS == 0,
        "forecast, from three days": age <= 3 * DAY_BINS,
        "forecast, from six hours": age <= 6 * HOUR_BINS,
    }
    return {
        name: last_bins(watched(clock[: end + STEPS], vehicles[: end + STEPS], (age > 0) & pattern), STEPS)
        for name, pattern in patterns.items()
    }


def show(name, values, truth, interval=None):
    errors_vph = HOUR_BINS * np.abs(values - truth).mean(axis=0)
    held = f"  held {np.mean((interval[0] <= truth) & (truth <= interval[1])):.1%}" if interval else ""
    print(f"{name:44}", *(f"{error:6.1f}" for error in errors_vph), held)


if __name__ == "__main__":
    clock, sites = melbourne(sys.argv[1])
    first, last = (day_start(clock, day) for day in (TUNING_DAYS if "--tuning" in sys.argv else TEST_DAYS))
    rng, simple, ours, truths, ends = np.random.default_rng(0), [], [], [], []
    for site in sites:
        vehicles, seen = site.sum(axis=1), rng.random(len(clock)) >= 0.3
        for end in range(first, last - STEPS + 1, STRIDE):
            answers, truth = rules(clock, vehicles, end), vehicles[end : end + STEPS]
            if np.isfinite([truth, *answers.values()]).all():
                simple.append(answers)
                ours.append(forecasts(clock, vehicles, end, seen))
                truths.append(truth)
                ends.append(end)
    truth, changed = np.array(truths), np.array(ends) >= day_start(clock, 29)
    print(f"{len(sites)} sites, {len(truth)} forecasts, mean flow {HOUR_BINS * truth.mean():.0f} an hour")
    print("Mean absolute error in vehicles an hour, 15 to 60 minutes ahead:")
    for name in simple[0]:
        show(name, np.array([case[name] for case in simple]), truth)
    for name in ours[0]:
        values, *interval = np.stack([case[name] for case in ours], axis=1)
        known = np.isfinite(values).all(axis=1)
        show(f"{name} ({known.sum()})", values[known], truth[known], [each[known] for each in interval])
        if name == "forecast" and changed.any():
            show("  the two days after the clock change", values[changed], truth[changed])
