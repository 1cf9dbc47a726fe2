"""A Gaussian process on the log of a stream's flow, solved for about a day at a time.

The same times on all other days are pooled into one weighted mean, so a solve's size does not grow with
the history. docs/design/estimates.md has the method.
"""

from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.traffic import flow_constants as tuned
from cgrdqn.traffic.gaussian import condition, exponential, matern
from cgrdqn.traffic.series import DAY_BINS, Series
from cgrdqn.traffic.typical_day import DAY_OFF, expected_vehicles
from cgrdqn.traffic.window import Window

_TINY = 1e-9


class Belief(NamedTuple):
    """The flow in each of a window's n bins."""

    vehicles: Floats
    """(n,) the median of the vehicles to expect in a whole bin."""
    covariance: Floats
    """(n, n) of their logs."""
    roughness: float
    """The factor on the variance of counts about that flow."""


def count_variance(vehicles: Floats, share: Floats) -> Floats:
    """Return the variance of the count in a `share` of a bin in which `vehicles` are expected."""
    bunching = tuned.SIGNAL_S / BIN_S * share * (1 - share) + (tuned.JITTER_SD * share) ** 2
    return vehicles * share + bunching * vehicles**2


def infer(series: Series, window: Window, prior: Floats, is_typical: bool) -> Belief:
    """Return the posterior. `prior` (T,) is the site's typical day if `is_typical`, or else only a shape."""
    size = len(window.clock)
    vehicles = np.vstack([series.vehicles[window.bins], series.vehicles[window.others]])
    share = np.vstack([series.watched_s[window.bins], window.others_watched_s]) / BIN_S
    prior = np.vstack([prior[window.bins], prior[window.others]])
    level = (vehicles[share > 0].sum() + 0.5) / ((prior * share).sum() + 0.5)
    expected = level * prior
    # A typical day that the counts contradict is on another scale, and keeps only its shape.
    start, level_variance = (-np.log(level), tuned.LEVEL_SD**2 + np.log(level) ** 2) if is_typical else (0, 4)

    quiet = (prior[0].mean() / prior[0]).clip(0.5, 20) ** tuned.QUIET_POWER
    day_off = DAY_OFF[window.clock % DAY_BINS]
    own = np.outer(quiet, quiet) * exponential(size, tuned.TODAY_H) * tuned.TODAY_SD**2
    own += np.outer(day_off, day_off) * tuned.DAY_OFF_SD**2

    weight = window.kinship * _likeness(vehicles, share, expected)[:, None]
    pooled, noise, parts = _pool(vehicles[1:], share[1:], expected[1:], weight, np.diag(own))
    # Rows 0 to n are the window's usual flow, and rows n to 2n the pool.
    on_weekday = np.hstack([window.on_weekday[:, 0], (window.on_weekday[:, 1:] * parts).sum(axis=1)])
    usual = _weekly_covariance(on_weekday, quiet, day_off, is_typical)
    usual += np.tile(
        _shape_covariance(prior[0], expected_vehicles(window.clock, None)) + level_variance, (2, 2)
    )
    among = usual[size:, size:] + own * (parts.T @ parts) + np.diag(noise)
    seen = np.flatnonzero(parts.any(axis=0))
    shift, covariance = condition(
        usual[:size, :size], among[seen][:, seen], usual[size + seen, :size], pooled[seen] - start
    )
    return _follow_today(vehicles[0], share[0], expected[0] * np.exp(start + shift), covariance, own)


def _likeness(vehicles: Floats, share: Floats, expected: Floats) -> Floats:
    """Return (D,) weights that favour the days that were like the window where both were watched."""
    both, rate = share[1:] * share[0], vehicles / np.maximum(share, _TINY) + 0.5
    # The square root stabilises the variance of counts: a difference then has a variance of a half.
    misfit = 2 * (np.sqrt(rate[1:] * expected[0] / expected[1:]) - np.sqrt(rate[0])) ** 2
    # A day with few bins in common is taken to fit moderately.
    weight: Floats = (both.sum(axis=1) + 5) / ((both * misfit).sum(axis=1) + 10)
    return weight


def _pool(
    vehicles: Floats, share: Floats, expected: Floats, weight: Floats, day_variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the days' mean log ratio to `expected` (n,), its noise (n,) and each day's part in it (D, n)."""
    share = np.maximum(share, _TINY)
    parts = weight / (_relative_variance(expected, share) + day_variance)
    parts /= np.where(parts.any(axis=0), parts.sum(axis=0), 1)
    ratio = (parts * vehicles / (expected * share)).sum(axis=0)
    noise = (parts**2 * _relative_variance(expected, share)).sum(axis=0)
    excess, near = _log_ratio(ratio, noise + _TINY, 0.5)
    return excess, (parts**2 * _relative_variance(near * expected, share)).sum(axis=0), parts


def _shape_covariance(prior: Floats, street: Floats) -> Floats:
    """Return (n, n) the covariance of what is wrong with the prior on every day."""
    swing, to_street = np.log(prior / prior.mean()), np.log(street / street.mean() * prior.mean() / prior)
    ways = np.array([tuned.SWING_SD * swing, tuned.STREET_SD * to_street])
    smooth = matern(len(prior), tuned.SHAPE_H) * tuned.SHAPE_SD**2
    covariance: Floats = ways.T @ ways + smooth + np.eye(len(prior)) * tuned.RIPPLE_SD**2
    return covariance


def _weekly_covariance(on_weekday: Floats, quiet: Floats, day_off: Floats, is_typical: bool) -> Floats:
    """Return (2n, 2n) the covariance of what sets days apart, for means that lie `on_weekday` (7, 2n)."""
    size, quiet = len(quiet), np.tile(quiet, 2)
    # A typical day knows nothing of weekends, which may differ from it by all that a day off does.
    weekend = on_weekday[5:].sum(axis=0) * np.tile(day_off, 2) * (1 if is_typical else 0.3)
    on_type = np.vstack([on_weekday[:5].sum(axis=0), on_weekday[5:] * (2 if is_typical else 1)])
    by_type, by_weekday = tuned.DAY_TYPE_SD * quiet * on_type, tuned.WEEKDAY_SD * quiet * on_weekday
    blocks = (by_type.T @ by_type).reshape(2, size, 2, size) * matern(size, tuned.DAY_TYPE_H)[:, None]
    blocks += (by_weekday.T @ by_weekday).reshape(2, size, 2, size) * matern(size, tuned.WEEKDAY_H)[:, None]
    covariance: Floats = blocks.reshape(2 * size, 2 * size) + np.outer(weekend, weekend)
    return covariance


def _follow_today(vehicles: Floats, share: Floats, usual: Floats, covariance: Floats, own: Floats) -> Belief:
    """Return the belief after the window's own counts. The more they surprise, the further it follows."""
    seen = np.flatnonzero(share)
    ratio = vehicles[seen] / (usual * share)[seen]

    def observed(spread: Floats) -> tuple[Floats, Floats]:
        excess, near = _log_ratio(ratio, _relative_variance(usual[seen], share[seen]), spread)
        return excess, _relative_variance(near * usual[seen], share[seen])

    spread = (np.diag(covariance) + np.diag(own))[seen]
    excess, noise = observed(spread)
    nearby = exponential(len(usual), tuned.SURPRISE_H)[:, seen]
    surprise = nearby @ (excess**2 / (spread + noise)) / (tuned.SURPRISE_BINS + nearby.sum(axis=1))
    stray = np.sqrt(1 + tuned.SURPRISE_GAIN * np.maximum(surprise - tuned.SURPRISE_FROM, 0)).clip(max=30)
    covariance = covariance + own * np.outer(stray, stray)

    excess, noise = observed(np.diag(covariance)[seen])
    among = covariance[seen][:, seen] + np.diag(noise)
    shift, covariance = condition(covariance, among, covariance[seen], excess)
    # These are the squared z-scores of each count against all the others.
    misses = (excess - shift[seen]) ** 2 / np.maximum(noise - np.diag(covariance)[seen], _TINY)
    roughness = (tuned.ROUGHNESS_BINS + misses.sum()) / (tuned.ROUGHNESS_BINS + len(seen))
    return Belief(usual * np.exp(shift), covariance, max(roughness, tuned.LEAST_ROUGHNESS))


def _relative_variance(vehicles: Floats, share: Floats) -> Floats:
    return count_variance(vehicles, share) / (vehicles * share) ** 2


def _log_ratio(ratio: Floats, noise: Floats, spread: Floats | float) -> tuple[Floats, Floats]:
    """Return the log of a noisy `ratio` by a Laplace approximation, which takes zeros, and where it is made.

    That is where the ratio alone would move a belief whose variance is `spread`.
    """
    near = (noise + spread * ratio) / (noise + spread)
    return np.log(near) + ratio / near - 1, near
