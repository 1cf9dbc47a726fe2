"""Estimates, as arrays, of the vehicles that passed while nobody watched."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.traffic.flow_constants import TAIL
from cgrdqn.traffic.flow_model import Belief, count_variance, infer
from cgrdqn.traffic.gaussian import one_thread
from cgrdqn.traffic.series import DAY_BINS, HOUR_BINS, Series
from cgrdqn.traffic.typical_day import expected_vehicles
from cgrdqn.traffic.window import Window

_MARGIN_BINS = 2 * HOUR_BINS
"""A day is solved with this much of the days either side."""
_REACH_BINS = 3 * HOUR_BINS
_ENOUGH_S = 60
"""Without a typical day, a time of day is known once this much was watched within `_REACH_BINS` of it."""


class Missed(NamedTuple):
    """The vehicles that were not counted in each period. NaN is unknown."""

    vehicles: Floats
    flow_variance: Floats
    """The variance of the log of their flow."""
    chance_variance: Floats
    """The variance of their number, given that flow."""

    def interval(self) -> tuple[Floats, Floats]:
        """Return the 90 % interval. A flow is uncertain by a factor, and chance by a number of vehicles."""
        factor, chance = np.exp(TAIL * np.sqrt(self.flow_variance)), TAIL * np.sqrt(self.chance_variance)
        low = self.vehicles - np.hypot(self.vehicles * (1 - 1 / factor), chance)
        high = self.vehicles + np.hypot(self.vehicles * (factor - 1), chance)
        return np.minimum(low.clip(0).round(), self.vehicles), np.maximum(high.round(), self.vehicles)


class Estimates(NamedTuple):
    """Each period's vehicles, counted and missed together, with a 90 % interval. NaN is unknown."""

    vehicles: Floats
    low: Floats
    high: Floats


def estimate(series: Series, edges: Ints, hourly_vph: Sequence[float] | None = None) -> Estimates:
    """Return the volume of each period, which runs from one of `edges` (P + 1,) in the series to the next."""
    prior = expected_vehicles(series.clock, hourly_vph)
    days = []
    with one_thread():
        for window, periods in by_day(series, edges):
            belief = infer(series, window, prior, hourly_vph is not None)
            days.append(missed(series, window, belief, periods, hourly_vph is not None))
    return with_counted(period_sums(series.vehicles, edges), Missed(*np.hstack(days)))


def count_error(clock: Ints, watched_s: Floats, edges: Ints, hourly_vph: Sequence[float]) -> Floats:
    """Return (P,) half the width of each period's 90 % interval over its volume, for a pattern of watching.

    It needs no counts: it takes the days to be ordinary ones, whose flow is `hourly_vph`.
    """
    vehicles = expected_vehicles(clock, hourly_vph) * watched_s / BIN_S
    found = estimate(Series(clock, vehicles, watched_s), edges, hourly_vph)
    return (found.high - found.low) / (2 * found.vehicles)


def period_sums(values: Floats, edges: Ints) -> Floats:
    return np.add.reduceat(values[: edges[-1]], edges[:-1])


def by_day(series: Series, edges: Ints) -> Iterator[tuple[Window, Floats]]:
    """Yield each local day's window, and (P, n) ones where a bin of it lies in each of its periods."""
    midnights = np.flatnonzero(np.diff(series.clock[edges[:-1]] // DAY_BINS)) + 1
    for first, last in pairwise([0, *midnights, len(edges) - 1]):
        bins = slice(max(0, edges[first] - _MARGIN_BINS), min(len(series.clock), edges[last] + _MARGIN_BINS))
        index = np.arange(bins.start, bins.stop)
        inside = (index >= edges[first:last, None]) & (index < edges[first + 1 : last + 1, None])
        yield Window(series, bins), inside.astype(np.float64)


def unwatched_share(series: Series, window: Window) -> Floats:
    """Return (n,) the share of each bin that is left to estimate."""
    return np.where(series.is_whole[window.bins], 0, 1 - series.watched_s[window.bins] / BIN_S)


def missed(series: Series, window: Window, belief: Belief, periods: Floats, is_typical: bool) -> Missed:
    """Return what was missed in each of the `periods` (P, n)."""
    share = unwatched_share(series, window)
    parts = periods * belief.vehicles * share
    vehicles = parts.sum(axis=1)
    parts /= np.maximum(vehicles, 1e-300)[:, None]
    flow_variance = ((parts @ belief.covariance) * parts).sum(axis=1)
    chance_variance = periods @ (belief.roughness * count_variance(belief.vehicles, share))
    if not is_typical:
        vehicles[periods @ ~_has_evidence(series, window) > 0] = np.nan
    return Missed(vehicles, flow_variance, chance_variance)


def with_counted(counted: Floats, rest: Missed) -> Estimates:
    low, high = rest.interval()
    return Estimates(counted + rest.vehicles, counted + low, counted + high)


def _has_evidence(series: Series, window: Window) -> Bools:
    """Return (n,) whether a bin was watched, or enough of the hours around it on this day or another."""
    watched_s = series.watched_s[window.bins]
    by_time = np.bincount(window.clock % DAY_BINS, watched_s + window.others_watched_s.sum(axis=0), DAY_BINS)
    around = (window.clock[:, None] + np.arange(-_REACH_BINS, _REACH_BINS + 1)) % DAY_BINS
    evident: Bools = (watched_s > 0) | (by_time[around].sum(axis=1) >= _ENOUGH_S)
    return evident
