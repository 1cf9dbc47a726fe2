"""The model restated for compiled code. A property test holds it to `cgrdqn.model.outcome`.

A site is summarised, for each modality, by the chance that no drone sees a vehicle and the chance
that exactly one does. The first gives G. The second is the sum of the active drones' eta.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import ROUNDING
from cgrdqn.scheduling.search.problem import SETBACK_SHARES, Problem

NONE, ONE, GUARD = 0, 2, 4
"""Column offsets in a tally; add the modality. GUARD is NONE computed without trust."""
COLUMNS = 6
TIE = 1e-12
_CASES = 64
"""The most combinations of setbacks that are followed for one site."""
_LEAST_CHANCE = 2e-4
_FAINT_Q = 0.03

Kernel = TypeVar("Kernel", bound=Callable[..., object])


def unallocating(kernel: Kernel) -> Kernel:
    """Compile a kernel that makes no array without reference counting, which slows its inner loop."""
    return cast(Kernel, njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(kernel))  # type: ignore[call-overload]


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


@unallocating
def tally_site(problem: Problem, levels: Ints, site: int, tally: Floats, row: int) -> None:
    """Fill a row of `tally` for one site."""
    for modality in range(2):
        tally[row, NONE + modality], tally[row, ONE + modality], tally[row, GUARD + modality] = 1, 0, 1
    for index in range(problem.site_start[site], problem.site_start[site + 1]):
        pair = problem.site_pairs[index]
        drone = problem.pair_drone[pair]
        if levels[drone]:
            add_drone(tally, row, problem.quality, pair, levels[drone], problem.trust[drone, levels[drone]])


@unallocating
def score_site(problem: Problem, levels: Ints, site: int, tally: Floats) -> tuple[float, float, float]:
    """Return a site's guard weight met, its part of G, and its part of Q outside the logarithm.

    Setbacks are left out. The site's tally is left in the first row of `tally`.
    """
    tally_site(problem, levels, site, tally, 0)
    rgb, lidar, weight = problem.omega[0], problem.omega[1], problem.weight[site]
    met = 1 - rgb * tally[0, GUARD] - lidar * tally[0, GUARD + 1] >= problem.min_accuracy - ROUNDING
    seen = 1 - rgb * tally[0, NONE] - lidar * tally[0, NONE + 1]
    value = weight * problem.marginal_term * (rgb * tally[0, ONE] + lidar * tally[0, ONE + 1])
    short = problem.min_accuracy + problem.margin - seen
    value -= penalty(short, weight * problem.shortfall_term, problem.miss_price)
    return met * problem.guard_weight[site], weight * seen, value


@njit(cache=True, nogil=True)
def score_sites(problem: Problem, levels: Ints, sites: Ints) -> tuple[float, float, float]:
    """Return the sums of `score_site`."""
    tally, met, accuracy, value = np.empty((1, COLUMNS)), 0.0, 0.0, 0.0
    for site in sites:
        own = score_site(problem, levels, site, tally)
        met, accuracy, value = met + own[0], accuracy + own[1], value + own[2]
    return met, accuracy, value


@njit(cache=True, nogil=True)
def risk_scratch() -> Floats:
    return np.empty((_CASES, COLUMNS))


@unallocating
def miss_risk(problem: Problem, levels: Ints, site: int, cases: Floats) -> float:
    """Return the chance that setbacks leave a site unmet, or 0 if it is unmet without any.

    `cases` is a `risk_scratch` that holds the site's tally. Each of its rows becomes a combination of
    independent setbacks that the site survives. Faint drones and rare combinations are passed over.
    """
    chance_column, rgb, lidar = ONE, problem.omega[0], problem.omega[1]
    allowance = 1 - problem.min_accuracy - problem.margin + ROUNDING
    if rgb * cases[0, NONE] + lidar * cases[0, NONE + 1] > allowance:
        return 0.0
    cases[0, chance_column], count, risk = 1.0, 1, 0.0
    for index in range(problem.site_start[site], problem.site_start[site + 1]):
        pair = problem.site_pairs[index]
        drone = problem.pair_drone[pair]
        level = levels[drone]
        q_rgb = problem.trust[drone, level] * problem.quality[pair, level, 0]
        q_lidar = problem.trust[drone, level] * problem.quality[pair, level, 1]
        for case in range(count if q_rgb + q_lidar > 2 * _FAINT_Q else 0):
            before = cases[case, chance_column]
            for kind, share in enumerate(SETBACK_SHARES):
                chance = before * problem.setbacks[drone, level, kind]
                if chance < _LEAST_CHANCE:
                    continue
                cases[case, chance_column] -= chance
                miss_rgb = _worsened(cases[case, NONE], q_rgb, share)
                miss_lidar = _worsened(cases[case, NONE + 1], q_lidar, share)
                if rgb * miss_rgb + lidar * miss_lidar > allowance:
                    risk += chance
                elif count < _CASES:
                    cases[count, chance_column] = chance
                    cases[count, NONE], cases[count, NONE + 1] = miss_rgb, miss_lidar
                    count += 1
    return risk


@njit(cache=True, nogil=True, inline="always")
def _worsened(miss: float, q: float, share: float) -> float:
    """Return a site's `miss` with one drone's q cut to `share` of it. At q = 1, assume that it is alone."""
    return miss * (1 - share * q) / (1 - q) if q < 1 else 1 - share


@njit(cache=True, nogil=True)
def score(problem: Problem, levels: Ints) -> tuple[float, float]:
    """Return the guard weight that a schedule meets, and its reward plus prices less the cost of risk."""
    cases, met, accuracy, value = risk_scratch(), 0.0, 0.0, 0.0
    for site in range(len(problem.weight)):
        own = score_site(problem, levels, site, cases)
        met, accuracy, value = met + own[0], accuracy + own[1], value + own[2]
        if problem.miss_price:
            value -= problem.miss_price * miss_risk(problem, levels, site, cases)
    for drone, level in enumerate(levels):
        value += problem.own_value[drone, level]
    return met, value + problem.accuracy_term * np.log1p(accuracy)


@unallocating
def usage(problem: Problem, levels: Ints) -> tuple[int, float]:
    """Return the number of active drones, and their power."""
    active, power_w = 0, 0.0
    for drone, level in enumerate(levels):
        active += level > 0
        power_w += problem.power_w[drone, level]
    return active, power_w
