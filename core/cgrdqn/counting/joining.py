"""Which track carries on where another broke off."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from cgrdqn.counting.paths import STEP_S, Paths
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.plane import Points

LONGEST_GAP_S = 10
_LONGEST_OVERLAP_S = 1.5
_FITTED_TICKS = 4
_POSITION_M2 = 1.5
_UNKNOWN_VELOCITY_M2_S2 = 60
_STANDING_M2_S3, _MOVING_M2_S3 = 0.3, 4.0
"""How fast the variance of a vehicle's velocity grows."""
_UNJOINED_COST = 13


def continuations(paths: Paths) -> Ints:
    """Return (V,) a group for each path, by the assignment of ends to beginnings that costs least."""
    count = len(paths)
    ending, beginning = _in_time(paths)
    cost = _costs(paths, ending, beginning)
    likely, alone = cost < _UNJOINED_COST, np.arange(count)
    costs = np.append(cost[likely], np.full(count, _UNJOINED_COST))
    choices = np.append(ending[likely], alone), np.append(beginning[likely], count + alone)
    # The solver takes no weight of zero.
    chosen = min_weight_full_bipartite_matching(coo_array((costs - costs.min() + 1, choices)).tocsr())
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


def _costs(paths: Paths, ending: Ints, beginning: Ints) -> Floats:
    """Return each pair's negative log-likelihood, for a vehicle whose velocity is a random walk."""
    end_at, end_velocity, end_doubt = (part[ending] for part in _states(paths, paths.bounds[1:] - 1, -1))
    at, velocity, doubt = (part[beginning] for part in _states(paths, paths.bounds[:-1], 1))
    gap_s = (paths.first_tick[beginning] - paths.last_tick[ending]) * STEP_S
    moving = np.minimum(1, np.maximum(np.abs(end_velocity), np.abs(velocity)) / 4) ** 2
    walk = (_STANDING_M2_S3 + moving * _MOVING_M2_S3) * np.abs(gap_s)

    change, change_variance = velocity - end_velocity, walk + end_doubt + doubt
    # The change of velocity says how far off a straight prediction should be. The miss is what remains.
    covariance = gap_s * (walk / 2 + end_doubt)
    miss = at - end_at - gap_s * end_velocity - covariance / change_variance * change
    variance = 2 * _POSITION_M2 + gap_s**2 * (walk / 3 + end_doubt) - covariance**2 / change_variance
    cost: Floats = (np.abs(miss) ** 2 / variance + np.abs(change) ** 2 / change_variance) / 2
    return cost + np.log(variance * change_variance)


def _states(paths: Paths, row: Ints, inwards: int) -> tuple[Points, Points, Floats]:
    """Return the position, velocity and velocity's variance at one end of each path, by least squares."""
    steps = np.arange(_FITTED_TICKS)
    held = steps < np.diff(paths.bounds)[:, None]
    at, time_s = paths.at[row[:, None] + inwards * steps * held], inwards * steps * STEP_S
    mean_s, mean_at = ((values * held).sum(axis=1) / held.sum(axis=1) for values in (time_s, at))
    from_mean_s = (time_s - mean_s[:, None]) * held
    spread_s2 = (from_mean_s**2).sum(axis=1) + _POSITION_M2 / _UNKNOWN_VELOCITY_M2_S2
    velocity = (from_mean_s * at).sum(axis=1) / spread_s2
    return mean_at - mean_s * velocity, velocity, _POSITION_M2 / spread_s2
