"""A Gaussian process on the log of a stream's flow, solved for about a day at a time.

The same times on all other days are pooled into one weighted mean, so a solve's size does not grow with
the history. docs/design/estimates.md has the method.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from threadpoolctl import ThreadpoolController

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.protocol.counts import BIN_S
from cgrdqn.traffic.series import DAY_BINS, HISTORY_DAYS, HOUR_BINS, Series, weekday
from cgrdqn.traffic.typical_day import DAY_OFF, day_type


@dataclass(frozen=True)
class Constants:
    """The model's constants. A `_sd` is a standard deviation of log flow, and `_h` its reach in hours."""

    level_sd: float = 0.45
    shape_sd: float = 0.25
    """How far a site's own shape of day lies from the one that it starts from."""
    shape_h: float = 2.0
    swing_sd: float = 0.15
    """How much flatter or more peaked that shape is."""
    ripple_sd: float = 0.04
    """What sets one bin apart from its neighbours every day, such as a school's bell."""
    day_type_sd: float = 0.15
    day_type_h: float = 2.0
    weekday_sd: float = 0.05
    weekday_h: float = 3.0
    today_sd: float = 0.05
    today_h: float = 2.0
    day_off_sd: float = 0.05
    """How much any one day looks like a day off."""
    quiet_power: float = 0.3
    """Quiet hours vary more: deviations grow as this power of the day's mean flow over theirs."""
    dispersion: float = 1.0
    """The variance of a whole bin's count over its mean."""
    jitter_sd: float = 0.03
    signal_s: float = 10.0
    """Signals add this, over the seconds watched, to the relative variance of a short look."""
    same_weekday: float = 1.5
    """The weights of other days in the pool, against 1 for another workday."""
    other_type: float = 0.01
    half_life_days: float = 30.0
    likeness_power: float = 1.0
    surprise_h: float = 3.0
    surprise_prior: float = 3.0
    """A surprise is diluted by this many ordinary bins."""
    surprise_power: float = 1.5
    rough_prior: float = 10.0
    rough_floor: float = 0.8
    tail: float = 1.75


CONSTANTS = Constants()
_BLAS = ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread. On matrices this small, more made it 15 times slower on a busy machine."""
    limit: AbstractContextManager[object] = _BLAS.limit(limits=1)
    return limit


class Belief(NamedTuple):
    """The flow in each of a window's n bins."""

    vehicles: Floats
    """(n,) the median of the vehicles to expect in a whole bin."""
    covariance: Floats
    """(n, n) of their logs."""
    roughness: Floats
    """(n,) the factor on the variance of counts about that flow."""


class Window:
    """n consecutive bins of a series, and the bins that the clock showed the same on D other days."""

    def __init__(self, series: Series, bins: slice) -> None:
        self.bins, self.clock = bins, series.clock[bins]
        shifts = np.delete(np.arange(-HISTORY_DAYS, HISTORY_DAYS + 1), HISTORY_DAYS)[:, None]
        wanted = self.clock + DAY_BINS * shifts
        others = np.searchsorted(np.maximum.accumulate(series.clock), wanted).clip(max=len(series.clock) - 1)
        watched_s = series.watched_s[others] * (series.clock[others] == wanted)
        kept = watched_s.any(axis=1)
        self.others: Ints = others[kept]
        """(D, n) indices in the series, which mean nothing where `others_watched_s` is 0."""
        self.others_watched_s: Floats = watched_s[kept]
        self.others_clock: Ints = wanted[kept]
        self._shifts = shifts[kept]

    @cached_property
    def kinship(self) -> Floats:
        """(D, n) each other day's weight by the calendar alone."""
        same_type = day_type(self.others_clock) == day_type(self.clock)
        weight = np.where(self._shifts % 7 == 0, CONSTANTS.same_weekday, 1)
        weight = np.where(same_type, weight, CONSTANTS.other_type)
        kinship: Floats = weight * 0.5 ** (np.abs(self._shifts) / CONSTANTS.half_life_days)
        return kinship * (self.others_watched_s > 0)

    @cached_property
    def weekdays(self) -> Bools:
        """(7, 1 + D, n) whether a bin falls on each weekday, with the window's own bins first."""
        days = weekday(np.vstack([self.clock, self.others_clock]))
        on_day: Bools = days == np.arange(7)[:, None, None]
        return on_day


def count_variance(vehicles: Floats, share: Floats) -> Floats:
    """Return the variance of the count in a `share` of a bin in which `vehicles` are expected."""
    bunching = CONSTANTS.signal_s / BIN_S * share * (1 - share) + (CONSTANTS.jitter_sd * share) ** 2
    return CONSTANTS.dispersion * vehicles * share + bunching * vehicles**2


def infer(series: Series, window: Window, prior: Floats, is_typical: bool) -> Belief:
    """Return the posterior. `prior` (T,) is the site's typical day if `is_typical`, or else only a shape."""
    k, size = CONSTANTS, len(window.clock)
    vehicles = np.vstack([series.vehicles[window.bins], series.vehicles[window.others]])
    share = np.vstack([series.watched_s[window.bins], window.others_watched_s]) / BIN_S
    prior = np.vstack([prior[window.bins], prior[window.others]])
    level = (vehicles[share > 0].sum() + 0.5) / ((prior * share).sum() + (0.5 if is_typical else 1e-9))
    # A typical day that the counts contradict is on another scale, and keeps only its shape.
    level_variance = k.level_sd**2 + np.log(level) ** 2 if is_typical else 4.0
    expected = level * prior
    quiet = (prior[0].mean() / prior[0]).clip(0.5, 20) ** k.quiet_power
    day_off = DAY_OFF[window.clock % DAY_BINS]
    own = np.outer(quiet, quiet) * _fading(size, k.today_h) * k.today_sd**2
    own += np.outer(day_off, day_off) * k.day_off_sd**2

    weight = window.kinship * _likeness(vehicles, share, expected)[:, None]
    pooled, noise, parts = _pool(vehicles[1:], share[1:], expected[1:], weight, np.diag(own))
    # Rows 0 to n are the window's usual flow, and rows n to 2n the pool.
    on_weekday = np.hstack([window.weekdays[:, 0], (window.weekdays[:, 1:] * parts).sum(axis=1)])
    usual = _usual_covariance(on_weekday, quiet, day_off, is_typical) + level_variance
    swing = np.tile(np.log(prior[0] / prior[0].mean()), 2) * k.swing_sd
    usual += np.outer(swing, swing)
    seen = np.flatnonzero(parts.any(axis=0))
    among = usual[size:, size:] + own * (parts.T @ parts) + np.diag(noise)
    start = -np.log(level) if is_typical else 0.0
    shift, covariance = _condition(
        usual[:size, :size], among[seen][:, seen], usual[size + seen, :size], pooled[seen] - start
    )
    return _follow_today(vehicles[0], share[0], expected[0] * np.exp(start + shift), covariance, own)


def _likeness(vehicles: Floats, share: Floats, expected: Floats) -> Floats:
    """Return (D,) weights that favour the days that were like the window where both were watched."""
    both = share[1:] * share[0]
    rate = (vehicles + 0.5 * share) / np.maximum(share, 1e-9) + 1e-9
    # The square root stabilises the variance of counts: a difference then has a variance of a half.
    misfit = 2 * (np.sqrt(rate[1:] * expected[0] / expected[1:]) - np.sqrt(rate[0])) ** 2
    weight: Floats = (
        ((both * misfit).sum(axis=1) + 10) / (both.sum(axis=1) + 5)
    ) ** -CONSTANTS.likeness_power
    return weight


def _pool(
    vehicles: Floats, share: Floats, expected: Floats, weight: Floats, day_variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the days' mean log ratio to `expected` (n,), its noise (n,) and each day's part in it (D, n)."""
    share = np.maximum(share, 1e-9)
    due = expected * share
    parts = weight / (count_variance(expected, share) / due**2 + day_variance)
    parts /= np.maximum(parts.sum(axis=0), 1e-300)
    ratio = (parts * vehicles / due).sum(axis=0)
    noise = (parts**2 * count_variance(expected, share) / due**2).sum(axis=0)
    near = (noise + 0.5 * ratio + 1e-12) / (noise + 0.5)
    noise = (parts**2 * count_variance(near * expected, share) / (near * due) ** 2).sum(axis=0)
    return np.log(near) + ratio / near - 1, noise, parts


def _usual_covariance(on_weekday: Floats, quiet: Floats, day_off: Floats, is_typical: bool) -> Floats:
    """Return (2n, 2n) the prior covariance of what repeats from week to week."""
    k, size = CONSTANTS, len(quiet)
    on_type = np.vstack([on_weekday[:5].sum(axis=0), on_weekday[5:]])
    # A typical day is a workday, so a weekend may differ from it by all that a day off does.
    weekend = on_type[1:].sum(axis=0) * np.tile(day_off, 2) * (1.0 if is_typical else 0.3)
    on_type[1:] *= 2 if is_typical else 1
    quiet = np.tile(quiet, 2)
    on_type, on_weekday = k.day_type_sd * quiet * on_type, k.weekday_sd * quiet * on_weekday
    shape = _smooth(size, k.shape_h) * k.shape_sd**2 + np.eye(size) * k.ripple_sd**2
    blocks = (2, size, 2, size)
    covariance = (on_type.T @ on_type).reshape(blocks) * _smooth(size, k.day_type_h)[:, None]
    covariance += (on_weekday.T @ on_weekday).reshape(blocks) * _smooth(size, k.weekday_h)[:, None]
    covariance += shape[:, None]
    usual: Floats = covariance.reshape(2 * size, 2 * size) + np.outer(weekend, weekend)
    return usual


def _follow_today(vehicles: Floats, share: Floats, usual: Floats, covariance: Floats, own: Floats) -> Belief:
    """Return the belief after the window's own counts. Where they surprise, it strays further from `usual`."""
    k, seen = CONSTANTS, np.flatnonzero(share)
    due, spread = usual[seen] * share[seen], np.diag(covariance + own)[seen]
    noise = count_variance(usual[seen], share[seen]) / due**2
    near = (noise + spread * vehicles[seen] / due) / (noise + spread)
    excess = np.log(near) + vehicles[seen] / (near * due) - 1
    noise = count_variance(near * usual[seen], share[seen]) / (near * due) ** 2

    nearby = _fading(len(usual), k.surprise_h)[:, seen]
    surprise = (k.surprise_prior + nearby @ (excess**2 / (spread + noise))) / (
        k.surprise_prior + nearby.sum(axis=1)
    )
    stray = np.minimum(np.maximum(surprise, 1) ** (k.surprise_power / 2), 15)
    covariance = covariance + own * np.outer(stray, stray)
    among = covariance[seen][:, seen] + np.diag(noise)
    shift, covariance = _condition(covariance, among, covariance[seen], excess)
    misses = (excess - shift[seen]) ** 2 / np.maximum(noise - np.diag(covariance)[seen], 1e-9)
    roughness = (k.rough_prior + misses.sum()) / (k.rough_prior + len(seen))
    return Belief(usual * np.exp(shift), covariance, np.full(len(usual), max(roughness, k.rough_floor)))


def _condition(covariance: Floats, among: Floats, across: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and covariance of a zero-mean Gaussian, given `values` whose covariance is `among`."""
    if not len(values):
        return np.zeros(len(covariance)), covariance
    root = cholesky(among, lower=True, check_finite=False)
    solved = solve_triangular(root, np.column_stack([values, across]), lower=True, check_finite=False)
    gain = solved[:, 1:]
    return solved[:, 0] @ gain, covariance - gain.T @ gain


@lru_cache(maxsize=64)
def _fading(size: int, reach_h: float) -> Floats:
    """Return (n, n) the exponential correlation of consecutive bins."""
    apart: Floats = np.abs(np.arange(size) - np.arange(size)[:, None]) / (reach_h * HOUR_BINS)
    return np.exp(-apart)


@lru_cache(maxsize=64)
def _smooth(size: int, reach_h: float) -> Floats:
    """Return (n, n) the Matern 3/2 correlation of consecutive bins."""
    apart: Floats = 3**0.5 * np.abs(np.arange(size) - np.arange(size)[:, None]) / (reach_h * HOUR_BINS)
    return (1 + apart) * np.exp(-apart)
