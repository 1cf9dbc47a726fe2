"""The processor time of a month's estimates and of a fleet's forecasts, with 12 movements at each site.

Usage: python benchmarks/counting/estimate_cost.py
"""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
from known_counts import MELBOURNE, MOVEMENTS, SITE, count_bins

from cgrdqn.traffic.estimates import volumes
from cgrdqn.traffic.forecast import forecast, last_bins
from cgrdqn.traffic.series import DAY_BINS, HISTORY_BINS, HISTORY_DAYS, bin_number, by_index, totals

FIRST, MONTH_DAYS, SITES = datetime(2026, 5, 1, tzinfo=UTC), 31, 250


def show(name, call, times=1):
    spent_s = []
    for _ in range(5):
        start_s = time.process_time()
        for _ in range(times):
            call()
        spent_s.append(time.process_time() - start_s)
    print(f"  {name:40}{np.median(spent_s):5.2f} s")


def measure(watched_s):
    counts = np.random.default_rng(0).poisson(watched_s[:, None] / 40, (len(watched_s), len(MOVEMENTS)))
    bins, since = count_bins(FIRST, counts, watched_s), FIRST + timedelta(HISTORY_DAYS)
    until, history = since + timedelta(MONTH_DAYS), [each for each in bins if each.start < since]
    numbers = range(bin_number(FIRST), bin_number(since) + 4)
    series = totals(by_index(SITE.id, history, numbers), numbers, MELBOURNE, since)
    show("a month by bin", lambda: volumes(SITE, bins, since, until, MELBOURNE))
    show("a month by hour", lambda: volumes(SITE, bins, since, until, MELBOURNE, 3600))
    show(f"{SITES} forecasts from bins", lambda: forecast(SITE, history, since, MELBOURNE, 4), SITES)
    show(f"{SITES} forecasts from arrays", lambda: last_bins(series, 4), SITES)


if __name__ == "__main__":
    index = np.arange(HISTORY_BINS + MONTH_DAYS * DAY_BINS)
    for name, watched_s in {
        "one bin in four": 900 * (index % 4 == 0),
        "half of each": 450 + 0 * index,
    }.items():
        print(f"Watching {name}:")
        measure(watched_s)
