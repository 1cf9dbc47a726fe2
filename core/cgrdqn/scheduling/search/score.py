"""The model restated for compiled code. A property test holds it to `cgrdqn.model.outcome`.

A site is summarised, for each modality, by the chance that no drone sees a vehicle and the chance
that exactly one does. The first gives G. The second is the sum of the active drones' eta.
"""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import ROUNDING
from cgrdqn.scheduling.search.problem import Problem

NONE, ONE, GUARD = 0, 2, 4
"""Column offsets in a tally; add the modality. GUARD is NONE computed without trust."""
COLUMNS = 6
TIE = 1e-12


@njit(cache=True, nogil=True, inline="always")
def add_drone(tally: Floats, row: int, quality: Floats, pair: int, level: int, trust: float) -> None:
    for modality in range(2):
        q = quality[pair, level, modality]
        tally[row, GUARD + modality] *= 1 - q
        tally[row, ONE + modality] += (tally[row, NONE + modality] - tally[row, ONE + modality]) * q * trust
        tally[row, NONE + modality] *= 1 - q * trust


@njit(cache=True, nogil=True, inline="always")
def penalty(shortfall: float, per_unit: float, miss_price: float) -> float:
    return per_unit * max(0.0, shortfall) + miss_price * (shortfall > ROUNDING)


@njit(cache=True, nogil=True)
def tally_sites(problem: Problem, levels: Ints, sites: Ints, tally: Floats) -> None:
    """Fill one row of `tally` for each of `sites`."""
    for row, site in enumerate(sites):
        for modality in range(2):
            tally[row, NONE + modality], tally[row, ONE + modality], tally[row, GUARD + modality] = 1, 0, 1
        for index in range(problem.site_start[site], problem.site_start[site + 1]):
            pair = problem.site_pairs[index]
            drone = problem.pair_drone[pair]
            if levels[drone]:
                add_drone(
                    tally, row, problem.quality, pair, levels[drone], problem.trust[drone, levels[drone]]
                )


@njit(cache=True, nogil=True)
def score_sites(problem: Problem, levels: Ints, sites: Ints) -> tuple[float, float, float]:
    """Return these sites' guard weight met, their part of G, and their part of Q outside the logarithm."""
    tally = np.empty((len(sites), COLUMNS))
    tally_sites(problem, levels, sites, tally)
    rgb, lidar, needed = problem.omega[0], problem.omega[1], problem.min_accuracy
    met = accuracy = value = 0.0
    for row, site in enumerate(sites):
        weight = problem.weight[site]
        seen = 1 - rgb * tally[row, NONE] - lidar * tally[row, NONE + 1]
        if 1 - rgb * tally[row, GUARD] - lidar * tally[row, GUARD + 1] >= needed - ROUNDING:
            met += problem.guard_weight[site]
        accuracy += weight * seen
        value += weight * problem.marginal_term * (rgb * tally[row, ONE] + lidar * tally[row, ONE + 1])
        value -= penalty(needed - seen, weight * problem.shortfall_term, problem.miss_price)
    return met, accuracy, value


@njit(cache=True, nogil=True)
def score(problem: Problem, levels: Ints) -> tuple[float, float]:
    """Return the guard weight that a schedule meets, and its reward plus prices."""
    met, accuracy, value = score_sites(problem, levels, np.arange(len(problem.weight)))
    for drone, level in enumerate(levels):
        value += problem.own_value[drone, level]
    return met, value + problem.accuracy_term * np.log1p(accuracy)


@njit(cache=True, nogil=True)
def usage(problem: Problem, levels: Ints) -> tuple[int, float]:
    """Return the number of active drones, and their power."""
    active, power_w = 0, 0.0
    for drone, level in enumerate(levels):
        active += level > 0
        power_w += problem.power_w[drone, level]
    return active, power_w
