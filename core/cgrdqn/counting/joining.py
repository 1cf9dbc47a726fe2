"""Which track carries on where another broke off."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from cgrdqn.counting.paths import STEP_S, Paths
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.plane import Points, unit

LONGEST_GAP_S = 10
_LONGEST_OVERLAP_S = 1.5
_FITTED_TICKS, _STANDING_TICKS = 4, 12
_STANDING_M_S, _MOVING_M_S, _FAST_M_S = 0.7, 4, 45
_STRIDE_M = 6
_POSITION_M2, _POSE_M2 = 1.5, 0.4
_UNKNOWN_VELOCITY_M2_S2 = 60
_STANDING_M2_S3, _MOVING_M2_S3 = 0.3, 4.0
"""How fast the variance of a vehicle's velocity grows."""
_UNJOINED_COST, _REVERSAL_COST, _SCRAP_COST = 17, 5, 3


class _Ends(NamedTuple):
    """The motion at one end of each path, with the variances of position and velocity."""

    at: Points
    velocity: Points
    at_m2: Floats
    velocity_m2_s2: Floats

    def of(self, paths: Ints) -> "_Ends":
        return _Ends(self.at[paths], self.velocity[paths], self.at_m2[paths], self.velocity_m2_s2[paths])


def continuations(paths: Paths) -> Ints:
    """Return (V,) a group for each path, by the assignment of ends to beginnings that costs least."""
    ending, beginning = _in_time(paths)
    last, first = paths.bounds[1:] - 1, paths.bounds[:-1]
    gap_s = (paths.first_tick[beginning] - paths.last_tick[ending]) * STEP_S
    near = np.abs(paths.at[first][beginning] - paths.at[last][ending]) <= _FAST_M_S * (np.abs(gap_s) + 0.5)
    ending, beginning, gap_s = ending[near], beginning[near], gap_s[near]
    cost = _costs(_ends(paths, last, -1).of(ending), _ends(paths, first, 1).of(beginning), gap_s)
    # In a jam, only the way that they last moved tells apart two that stand either side of the centre line.
    agreement = (-_direction(paths, last, -1)[ending] * _direction(paths, first, 1)[beginning].conj()).real
    cost += _REVERSAL_COST * np.maximum(0, -agreement)
    # Scraps of noise fit anywhere, and strung together they would make a vehicle.
    is_scrap = np.diff(paths.bounds) < _FITTED_TICKS
    cost += _SCRAP_COST * (is_scrap[ending] + 1.0 * is_scrap[beginning])
    likely = cost < _UNJOINED_COST
    return chains(len(paths), ending[likely], beginning[likely], cost[likely] - _UNJOINED_COST)


def chains(count: int, earlier: Ints, later: Ints, cost: Floats) -> Ints:
    """Return each item's chain, under the one-to-one links that cost least in all. No link costs 0."""
    alone, costs = np.arange(count), np.append(cost, np.zeros(count))
    choices = np.append(earlier, alone), np.append(later, count + alone)
    # The solver takes no weight of zero, and with fractions its rounding can keep it from ending.
    weights = np.rint(100 * (costs - costs.min())) + 1
    chosen = min_weight_full_bipartite_matching(coo_array((weights, choices)).tocsr())
    links = coo_array((np.ones(count), chosen), shape=(2 * count, 2 * count))
    return np.unique(connected_components(links, directed=False)[1][:count], return_inverse=True)[1]


def _in_time(paths: Paths) -> tuple[Ints, Ints]:
    """Return the pairs of paths in which the second begins about when the first ends."""
    first, last = paths.first_tick, paths.last_tick
    order = np.argsort(first, kind="stable")
    low = np.searchsorted(first[order], np.maximum(last - _LONGEST_OVERLAP_S / STEP_S, first + 1))
    options = np.searchsorted(first[order], last + LONGEST_GAP_S / STEP_S, "right") - low
    ending = np.repeat(np.arange(len(paths)), options)
    beginning = order[np.arange(len(ending)) + np.repeat(low + options - np.cumsum(options), options)]
    goes_on = last[beginning] > last[ending]
    return ending[goes_on], beginning[goes_on]


def _costs(end: _Ends, start: _Ends, gap_s: Floats) -> Floats:
    """Return each pair's negative log-likelihood, for a vehicle whose velocity is a random walk."""
    moving = np.minimum(1, np.maximum(np.abs(end.velocity), np.abs(start.velocity)) / _MOVING_M_S) ** 2
    walk = (_STANDING_M2_S3 + moving * _MOVING_M2_S3) * np.abs(gap_s)
    change, change_variance = start.velocity - end.velocity, walk + end.velocity_m2_s2 + start.velocity_m2_s2
    # The change of velocity says how far off a straight prediction should be. The miss is what remains.
    covariance = gap_s * (walk / 2 + end.velocity_m2_s2)
    miss = start.at - end.at - gap_s * end.velocity - covariance / change_variance * change
    variance = end.at_m2 + start.at_m2 + gap_s**2 * (walk / 3 + end.velocity_m2_s2)
    variance -= covariance**2 / change_variance
    misfit = np.abs(miss) ** 2 / variance + np.abs(change) ** 2 / change_variance
    cost: Floats = misfit / 2 + np.log(variance * change_variance)
    return cost


def _ends(paths: Paths, row: Ints, inwards: int) -> _Ends:
    """Return the motion at one end of each path. A vehicle that stands is placed from a longer time."""
    brief, long = _fitted(paths, row, inwards, _FITTED_TICKS), _fitted(paths, row, inwards, _STANDING_TICKS)
    stands = (np.abs(long.velocity) < _STANDING_M_S) & (np.abs(long.at - brief.at) < _POSITION_M2)
    return _Ends(*(np.where(stands, *either) for either in zip(long, brief, strict=True)))


def _fitted(paths: Paths, row: Ints, inwards: int, ticks: int) -> _Ends:
    """Return steady motion, fitted by least squares to the ticks at one end of each path."""
    steps = np.arange(ticks)
    held = steps < np.diff(paths.bounds)[:, None]
    at, time_s = paths.at[row[:, None] + inwards * steps * held], inwards * steps * STEP_S
    size = held.sum(axis=1)
    mean_s, mean_at = ((values * held).sum(axis=1) / size for values in (time_s, at))
    from_mean_s = (time_s - mean_s[:, None]) * held
    spread_s2 = (from_mean_s**2).sum(axis=1) + _POSITION_M2 / _UNKNOWN_VELOCITY_M2_S2
    velocity = (from_mean_s * at).sum(axis=1) / spread_s2
    at_m2 = _POSE_M2 + _POSITION_M2 * (1 / size + mean_s**2 / spread_s2)
    return _Ends(mean_at - mean_s * velocity, velocity, at_m2, _POSITION_M2 / spread_s2)


def _direction(paths: Paths, row: Ints, inwards: int) -> Points:
    """Return the direction from one end of each path to its next stride, or 0 if it never moves so far."""
    lags = np.minimum(2 ** np.arange(9), np.diff(paths.bounds)[:, None] - 1)
    moved = paths.at[row[:, None] + inwards * lags] - paths.at[row, None]
    is_far = np.abs(moved) >= _STRIDE_M
    direction: Points = unit(moved[np.arange(len(row)), is_far.argmax(axis=1)]) * is_far.any(axis=1)
    return direction
