"""Estimates of hourly volumes from part of the real counts of Melbourne, Bentonville and I-94.

Usage: python benchmarks/counting/estimate_accuracy.py SCATS_CSV [UTDF_CSV I94_CSV | --tuning]
"""

import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from known_counts import (
    CHICAGO,
    MOVEMENTS,
    SITE,
    by_level,
    count_bins,
    day_start,
    in_real_time,
    melbourne,
    score,
    watched,
)

from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.traffic.estimates import volumes
from cgrdqn.traffic.series import DAY_BINS, HOUR_BINS, weekday
from cgrdqn.traffic.unwatched import count_error, estimate, period_sums

WEEK = 7 * DAY_BINS


def hours_of(clock, day):
    return np.arange(day_start(clock, day), day_start(clock, day + 1) + 1, HOUR_BINS)


def hourly(clock, truth, edges, share, hourly_vph=None):
    """(4, P) each hour's estimate, its interval and the truth."""
    return np.array([*estimate(watched(clock, truth, share), edges, hourly_vph), period_sums(truth, edges)])


def is_unusual(clock, truth, edges):
    """Whether each hour lies 25 %, and four Poisson deviations, from its median in the last three weeks."""
    starts = np.searchsorted(clock, clock[edges[:-1]] - WEEK * np.arange(1, 4)[:, None])
    earlier = truth[starts[..., None] + np.arange(HOUR_BINS)].sum(axis=-1)
    usual = np.ma.median(np.ma.masked_invalid(earlier), axis=0).filled(np.nan)
    return np.abs(period_sums(truth, edges) - usual) > np.maximum(0.25 * usual, 4 * np.sqrt(usual + 1))


def show(title, cases):
    print(title)
    for name, found in cases.items():
        print(f"  {name:58}", score(np.hstack(found)), flush=True)


def on_melbourne(path, tuning):
    """Every other site served for tuning, up to the 21st. The test is of the others, from the 22nd."""
    clock, sites = melbourne(path)
    rng, index, cases, widths = np.random.default_rng(0), np.arange(len(clock)), defaultdict(list), []
    for truth in np.hstack(sites[::2] if tuning else sites[1::2]).T:
        first_days = truth[DAY_BINS : 6 * DAY_BINS].reshape(5, 24, HOUR_BINS).sum(axis=2)
        typical = np.ma.masked_invalid(first_days).mean(axis=0).filled(np.nan)
        for day in range(14, 21) if tuning else range(21, 31):
            edges, quarter = hours_of(clock, day), clock % HOUR_BINS == rng.integers(HOUR_BINS)
            before, today = index < edges[0], (edges[0] <= index) & (index < edges[-1])
            if not np.isfinite(truth[today]).all():
                continue
            looks, unusual = quarter & today, is_unusual(clock, truth, edges)
            plain = HOUR_BINS * truth[looks]
            cases["plain expansion (no interval)"].append([plain, plain, plain, period_sums(truth, edges)])
            for name, share in {
                "one in four, that day alone": looks,
                "one in four, on earlier days too": quarter & (before | today),
                "one in four, after whole weeks": looks | before,
                "unwatched, after whole weeks": before,
            }.items():
                cases[name].append(found := hourly(clock, truth, edges, share))
                cases[f"{name}: unusual hours"].append(found[:, unusual])
            if np.isfinite(typical).all():
                kind = "weekend" if weekday(clock[edges[0]]) > 4 else "workday"
                for name, (share, hourly_vph) in {
                    f"one in four, a typical day: {kind}": (looks, typical),
                    f"unwatched, a typical day: {kind}": (0.0, typical),
                    "one in four, a typical day five times too high": (looks, 5 * typical),
                    "one in four, a flat typical day": (looks, [1200] * 24),
                }.items():
                    cases[name].append(hourly(clock, truth, edges, share, hourly_vph))
                if kind == "workday":
                    value, low, high, _ = cases["one in four, a typical day: workday"][-1]
                    planned = count_error(clock, BIN_S * looks, edges, typical)
                    widths.append([(planned * value).sum(), (high - low).sum() / 2])
    show("Melbourne's approaches", cases)
    print(f"  count_error is {np.divide(*np.sum(widths, axis=0)):.0%} of the half-width that the counts gave")


def on_bentonville(path):
    columns = ["date", "time", "site", *MOVEMENTS, "empty"]
    table = pd.read_csv(path, skiprows=3, header=None, names=range(len(columns)), na_values="*")
    first, cases = datetime(2025, 11, 16, tzinfo=CHICAGO).astimezone(UTC), defaultdict(list)
    for _, site in table.groupby(columns.index("site")):
        counts = site.iloc[:, 3:-1]
        is_lost = counts.dropna(axis=1, how="all").isna().any(axis=1).to_numpy().reshape(7, -1).any(axis=1)
        counts = counts.fillna(0).to_numpy(int)
        index, truth = np.arange(len(counts)), counts.reshape(7, 24, HOUR_BINS, -1).sum(axis=2)
        for day in np.flatnonzero(~is_lost).tolist():
            since = first + timedelta(day)
            looks = (index % HOUR_BINS == index // DAY_BINS % HOUR_BINS) & ~is_lost[index // DAY_BINS]
            today = looks & (index // DAY_BINS == day)
            for name, share in {"that day alone": today, "all week": looks}.items():
                bins = count_bins(first, counts, BIN_S * share)
                hours = volumes(SITE, bins, since, since + timedelta(1), CHICAGO, 3600)
                for level, found in by_level(hours, truth[day]).items():
                    cases[f"one in four, {name}: {level}"].append(found)
            for level, size in {"approach": 3, "movement": 1}.items():
                plain, true = (
                    each.reshape(24, -1, size).sum(axis=2).ravel()
                    for each in (HOUR_BINS * counts[today], truth[day])
                )
                cases[f"plain expansion (no interval): {level}"].append([plain, plain, plain, true])
    show("Bentonville's turning counts", cases)


def on_i94(path):
    """The counts are hourly. Their vehicles are dealt to bins at random, and only whole hours are hidden."""
    table = pd.read_csv(path, parse_dates=["date_time"]).drop_duplicates("date_time").set_index("date_time")
    first = datetime(2016, 12, 1)
    volume = table["traffic_volume"].reindex(pd.date_range(first, "2017-12-31 23:00", freq="h")).to_numpy()
    dealt = np.random.default_rng(0).multinomial(
        np.nan_to_num(volume).astype(int), [1 / HOUR_BINS] * HOUR_BINS
    )
    clock, truth = in_real_time(first, (dealt + 0 * volume[:, None]).ravel(), CHICAGO)
    index, cases = np.arange(len(clock)), defaultdict(list)
    for day in range(31, 396):
        edges = hours_of(clock, day)
        before, today = index < edges[0], (edges[0] <= index) & (index < edges[-1])
        looks = today & (clock // HOUR_BINS % 4 == day % 4)
        hidden, unusual = ~looks[edges[:-1]], is_unusual(clock, truth, edges)
        for name, share in {
            "one hour in four, that day alone": looks,
            "one hour in four, after whole weeks": looks | before,
            "unwatched, after whole weeks": before,
        }.items():
            found = hourly(clock, truth, edges, share)
            cases[name].append(found[:, hidden])
            cases[f"{name}: unusual hours"].append(found[:, hidden & unusual])
    show("I-94's hidden hours in 2017", cases)


if __name__ == "__main__":
    on_melbourne(sys.argv[1], "--tuning" in sys.argv)
    if len(sys.argv) == 4:
        on_bentonville(sys.argv[2])
        on_i94(sys.argv[3])
