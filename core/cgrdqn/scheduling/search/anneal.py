"""Simulated annealing on the site weight met, to share a tight K or power cap among distant sites.

Local search cannot do that, as it sees one site's drones at a time. The limits are relaxed: a place under K
and a watt each have a Lagrange multiplier (a rent), which rises while the limit is broken and falls
otherwise. Only schedules within the limits are kept. Values are in units of the mean site weight.
"""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Ints
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.scheduling.search.local import home_sites
from cgrdqn.scheduling.search.problem import Problem
from cgrdqn.scheduling.search.score import usage

# Tuned on validation seeds; benchmarks/search_quality.py measures the result.
_MOVES = 200_000
_FEWEST_SWEEPS, _MOST_SWEEPS = 700, 2_500
_MOST_PAIR_VISITS = 50_000_000
_HOT, _COLD = 0.16, 0.004
_NEARLY_MET = 0.82
"""The value of a site just short of the threshold, where a met one is 1. It smooths the objective."""
_RENT_STEP = 0.03
_FINE = 0.06
"""The penalty, on top of the rent, for each drone or mean drone's power over a limit."""
_PARTNERS = 5


@njit(cache=True, nogil=True, error_model="numpy")
def anneal(problem: Problem, start: Ints, ceiling: float) -> Ints:
    """Return the allowed schedule of most guard weight found, stopping at `ceiling`. Deterministic."""
    drone_start, pair_site, power_w = problem.drone_start, problem.pair_site, problem.power_w
    levels, best, partners = start.copy(), start.copy(), _partners(problem)
    sites, allowance = len(problem.weight), 1 - problem.min_accuracy + ROUNDING
    weight, unit_w = problem.guard_weight * sites, float(power_w[:, 2].mean())
    # The floor avoids dividing by zero for a drone that never misses.
    misses = np.maximum(1 - problem.quality, 1e-6)
    undo, missed = 1 / misses, np.ones((sites, 2)) * problem.omega

    def shift(drone: int, old: int, new: int) -> tuple[float, float]:
        """Change a drone's level in `missed`. Return the change in weight met, exact and smoothed."""
        met = worth = 0.0
        for pair in range(drone_start[drone], drone_start[drone + 1] if old != new else 0):
            site = pair_site[pair]
            before = missed[site, 0] + missed[site, 1]
            missed[site, 0] *= undo[pair, old, 0] * misses[pair, new, 0]
            missed[site, 1] *= undo[pair, old, 1] * misses[pair, new, 1]
            after = missed[site, 0] + missed[site, 1]
            met += weight[site] * (int(after <= allowance) - int(before <= allowance))
            worth += weight[site] * (_worth(after, allowance) - _worth(before, allowance))
        return met, worth

    def excess(active: int, watts: float) -> float:
        return max(0, active - problem.max_active) + max(0.0, watts - problem.max_power_w) / unit_w

    met = 0.0
    for drone, level in enumerate(levels):
        met += shift(drone, 0, level)[0]
    best_met, (active, watts) = met, usage(problem, levels)
    place_rent = power_rent = 0.0
    noise = np.uint64(0x9E3779B97F4A7C15)
    sweeps = min(
        max(_FEWEST_SWEEPS, _MOVES // len(levels)), _MOST_SWEEPS, _MOST_PAIR_VISITS // len(pair_site)
    )
    for sweep in range(sweeps):
        temperature = _HOT * (_COLD / _HOT) ** (sweep / sweeps)
        for first in range(len(levels)):
            noise = _xorshift(noise)
            first_was = levels[first]
            first_to = (first_was + 1 + _below(noise, 0, TOP_LEVEL)) % (TOP_LEVEL + 1)

            # About half the moves also shift a neighbour the other way.
            second, second_was, second_to = partners[first, _below(noise, 12, 2 * _PARTNERS)], 0, 0
            if second != first:
                second_was, second_to = levels[second], _below(noise, 24, TOP_LEVEL + 1)
                if first_to < first_was:
                    second_to = max(second_to, min(TOP_LEVEL, second_was + 1))
                elif second_was:
                    second_to = second_to * second_was // (TOP_LEVEL + 1)
                else:
                    continue

            more = int(first_to > 0) - int(first_was > 0) + int(second_to > 0) - int(second_was > 0)
            more_w = power_w[first, first_to] - power_w[first, first_was]
            more_w += power_w[second, second_to] - power_w[second, second_was]
            first_met, first_worth = shift(first, first_was, first_to)
            second_met, second_worth = shift(second, second_was, second_to)
            gain = first_worth + second_worth - place_rent * more - power_rent * more_w / unit_w
            gain -= _FINE * (excess(active + more, watts + more_w) - excess(active, watts))
            if not _accepts(gain / temperature, noise):
                shift(second, second_to, second_was)
                shift(first, first_to, first_was)
                continue

            levels[second], levels[first] = second_to, first_to
            active, watts, met = active + more, watts + more_w, met + first_met + second_met
            if met > best_met + ROUNDING and excess(active, watts) == 0:
                best_met = met
                best[:] = levels
        if best_met >= ceiling * sites - ROUNDING:
            break
        place_rent = max(0.0, place_rent + _RENT_STEP * np.sign(active - problem.max_active))
        power_rent = max(0.0, power_rent + _RENT_STEP * (1 if watts > problem.max_power_w else -0.5))
    return best * (drone_start[1:] > drone_start[:-1])


@njit(cache=True, nogil=True)
def _partners(problem: Problem) -> Ints:
    """Return (N, 2 * _PARTNERS) the strongest other drones at each drone's home, padded with itself."""
    partners = np.empty((len(problem.power_w), 2 * _PARTNERS), np.int64)
    for drone, site in enumerate(home_sites(problem)):
        found = 0
        for place in range(2 * _PARTNERS):
            partners[drone, place] = drone
        for index in range(problem.site_start[site], problem.site_start[site + 1] if site >= 0 else 0):
            other = problem.pair_drone[problem.site_pairs[index]]
            if other != drone and found < _PARTNERS:
                partners[drone, found] = other
                found += 1
    return partners


@njit(cache=True, nogil=True, error_model="numpy")
def _worth(missed: float, allowance: float) -> float:
    return 1.0 if missed <= allowance else _NEARLY_MET * allowance / missed


@njit(cache=True, nogil=True)
def _accepts(gain: float, noise: np.uint64) -> bool:
    return gain >= 0 or (gain > -10 and bool(np.exp(gain) * 4096 > _below(noise, 36, 4096) + 1))


@njit(cache=True, nogil=True)
def _xorshift(noise: np.uint64) -> np.uint64:
    noise ^= noise << np.uint64(13)
    noise ^= noise >> np.uint64(7)
    return noise ^ (noise << np.uint64(17))


@njit(cache=True, nogil=True)
def _below(noise: np.uint64, first_bit: int, count: int) -> int:
    """Return a random integer below `count`, from 12 bits of `noise`."""
    return int(np.int64((noise >> np.uint64(first_bit)) & np.uint64(0xFFF)) * count >> 12)
