"""Sharing out a short K or power cap among distant sites, which no one window can do."""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.scheduling.search.problem import Problem
from cgrdqn.scheduling.search.score import usage

_MOVES_PER_DRONE = 400
_HOT, _COLD = 0.08, 0.005
"""Temperatures, in units of a site's mean weight."""
_NEARLY_MET = 0.5
"""What a site just short of the threshold is worth, against 1 for a met one: a slope to climb."""
_RENT = 0.1
"""What a drone's share of K and of the cap costs, so that what a site does not need is freed."""
_NEIGHBOURS = 6


@njit(cache=True, nogil=True)
def anneal(problem: Problem, start: Ints) -> Ints:
    """An allowed schedule that meets much guard weight. The same input gives the same output."""
    levels, candidates = start.copy(), np.unique(problem.pair_drone)
    missed = np.ones((len(problem.weight), 2))
    unit = 1 / len(problem.weight)
    for drone in candidates:
        _shift(problem, missed, drone, 0, levels[drone])
    active, power_w = usage(problem, levels)
    rent_per_drone, rent_per_watt = _RENT / max(1, problem.max_active), _RENT / problem.max_power_w

    best, met, best_met = levels.copy(), 0.0, 0.0
    moves = _MOVES_PER_DRONE * len(candidates)
    temperature, cooling = _HOT * unit, (_COLD / _HOT) ** (1 / moves)
    noise = np.uint64(0x9E3779B97F4A7C15)
    for move in range(moves):
        temperature *= cooling
        noise = _xorshift(noise)
        first = candidates[_below(noise, 0, len(candidates))]
        first_was = levels[first]
        first_to = (first_was + 1 + _below(noise, 16, TOP_LEVEL)) % (TOP_LEVEL + 1)
        more_active = int(first_to > 0) - int(first_was > 0)
        more_w = problem.power_w[first, first_to] - problem.power_w[first, first_was]

        # Half the moves change a neighbour too; one that would break a limit must change some other drone.
        second = first
        if _below(noise, 24, 2):
            second = _neighbour(problem, first, _below(noise, 32, _NEIGHBOURS))
        elif active + more_active > problem.max_active or power_w + more_w > problem.max_power_w:
            second = candidates[_below(noise, 32, len(candidates))]
        noise = _xorshift(noise)
        second_was = second_to = levels[second]
        if second != first:
            second_to = _below(noise, 0, TOP_LEVEL + 1)
            if active + more_active > problem.max_active:
                second_to = 0
            more_active += int(second_to > 0) - int(second_was > 0)
            more_w += problem.power_w[second, second_to] - problem.power_w[second, second_was]
        if active + more_active > problem.max_active or power_w + more_w > problem.max_power_w:
            continue

        first_met, first_worth = _shift(problem, missed, first, first_was, first_to)
        second_met, second_worth = _shift(problem, missed, second, second_was, second_to)
        gain = first_worth + second_worth - rent_per_drone * more_active - rent_per_watt * more_w
        if gain >= 0 or gain > temperature * np.log((_below(noise, 16, 65536) + 1) / 65536):
            levels[first] = first_to
            if second != first:
                levels[second] = second_to
            active, power_w, met = active + more_active, power_w + more_w, met + first_met + second_met
            if met > best_met + ROUNDING and 2 * move > moves:
                best_met = met
                best[:] = levels
        else:
            _shift(problem, missed, second, second_to, second_was)
            _shift(problem, missed, first, first_to, first_was)
    return best


@njit(cache=True, nogil=True, inline="always")
def _shift(problem: Problem, missed: Floats, drone: int, old: int, new: int) -> tuple[float, float]:
    """Changes a drone's level in `missed`. Returns the change in weight met, and in its smoothed form."""
    met = worth = 0.0
    if old != new:
        for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
            site = problem.pair_site[pair]
            met_before, worth_before = _worth(problem, missed, site)
            for modality in range(2):
                # The floor lets a drone that never misses be divided out again.
                missed[site, modality] *= max(1 - problem.quality[pair, new, modality], 1e-12) / max(
                    1 - problem.quality[pair, old, modality], 1e-12
                )
            met_after, worth_after = _worth(problem, missed, site)
            met += problem.guard_weight[site] * (met_after - met_before)
            worth += problem.guard_weight[site] * (worth_after - worth_before)
    return met, worth


@njit(cache=True, nogil=True, inline="always")
def _worth(problem: Problem, missed: Floats, site: int) -> tuple[float, float]:
    seen = 1 - problem.omega[0] * missed[site, 0] - problem.omega[1] * missed[site, 1]
    if seen >= problem.min_accuracy - ROUNDING:
        return 1.0, 1.0
    return 0.0, _NEARLY_MET * (seen / problem.min_accuracy) ** 2


@njit(cache=True, nogil=True, inline="always")
def _neighbour(problem: Problem, drone: int, rank: int) -> int:
    """The rank-th strongest drone at the site that `drone` sees best."""
    best = problem.drone_start[drone]
    for pair in range(best + 1, problem.drone_start[drone + 1]):
        if problem.quality[pair, TOP_LEVEL, 0] > problem.quality[best, TOP_LEVEL, 0]:
            best = pair
    first, end = problem.site_start[problem.pair_site[best]], problem.site_start[problem.pair_site[best] + 1]
    return int(problem.pair_drone[problem.site_pairs[min(first + rank, end - 1)]])


@njit(cache=True, nogil=True, inline="always")
def _xorshift(noise: np.uint64) -> np.uint64:
    noise ^= noise << np.uint64(13)
    noise ^= noise >> np.uint64(7)
    return noise ^ (noise << np.uint64(17))


@njit(cache=True, nogil=True, inline="always")
def _below(noise: np.uint64, first_bit: int, count: int) -> int:
    """A number under `count`, from 16 of the bits of `noise`."""
    return int(np.int64((noise >> np.uint64(first_bit)) & np.uint64(0xFFFF)) * count >> 16)
