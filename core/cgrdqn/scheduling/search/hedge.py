"""Hedging: adding the redundancy that pays when leases may be lost and drones may fail.

Risk has no bound tight enough for the exact search. So this is steepest ascent from that search's schedule,
over changes to one drone and exchanges between two, at each site whose risk is worth lowering.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.search.problem import Problem
from cgrdqn.scheduling.search.score import TIE, miss_risk, risk_scratch, score_site, unallocating, usage

_CANDIDATES = 8
"""Only a site's strongest drones are tried."""
_LEAST_RISK = 0.004
_MAX_SWEEPS, _MAX_STEPS = 2, 8
_KEEP, _UNDO = np.True_, np.False_
"""For Python's own True and False, Numba would compile each kernel twice."""
_MET, _VALUE, _RISK = range(3)


class _Ledger(NamedTuple):
    sites: Floats
    """(S, 3) under the present levels: the guard weight met, the part of Q, and the risk."""
    accuracy_slope: float
    """What G is worth in Q. The logarithm hardly bends over a hedge."""
    cases: Floats


@njit(cache=True, nogil=True)
def hedge(problem: Problem, levels: Ints) -> None:
    """Raise Q in place, keeping the limits and the guard weight met."""
    slope = problem.accuracy_term / (1 + problem.min_accuracy)
    ledger = _Ledger(np.zeros((len(problem.weight), 3)), slope, risk_scratch())
    for site in range(len(problem.weight)):
        _rescore(problem, ledger, levels, site, _KEEP)
    for _ in range(_MAX_SWEEPS):
        for site in range(len(problem.weight)):
            for _ in range(_MAX_STEPS if ledger.sites[site, _RISK] >= _LEAST_RISK else 0):
                if not _take_best_step(problem, ledger, levels, site):
                    break


@unallocating
def _take_best_step(problem: Problem, ledger: _Ledger, levels: Ints, site: int) -> bool:
    """Make the best change among the site's candidates. Return False if none gains."""
    active, power_w = usage(problem, levels)
    at_stake = 1.5 * problem.miss_price * ledger.sites[site, _RISK]  # Its neighbours gain a little too.
    start = problem.site_start[site]
    end = min(start + _CANDIDATES, problem.site_start[site + 1])
    best_gain, best = TIE, (-1, 0, -1, 0)
    for first_index in range(start, end):
        first = problem.pair_drone[problem.site_pairs[first_index]]
        for second_index in range(start, end):
            second = problem.pair_drone[problem.site_pairs[second_index]]
            alone = first == second
            # One drone takes any other level; or the first rises while the second falls.
            for first_to in range(0 if alone else levels[first] + 1, TOP_LEVEL + 1):
                for second_to in range(first_to if alone else 0, first_to + 1 if alone else levels[second]):
                    more, more_w, gain = _own_change(problem, levels, first, first_to)
                    if not alone:
                        other = _own_change(problem, levels, second, second_to)
                        more, more_w, gain = more + other[0], more_w + other[1], gain + other[2]
                    fits = active + more <= problem.max_active and power_w + more_w <= problem.max_power_w
                    if fits and first_to != levels[first] and gain + at_stake > best_gain:
                        step = first, first_to, second, second_to
                        met, value = _try_step(problem, ledger, levels, step, _UNDO)
                        if met >= -TIE and gain + value > best_gain:
                            best_gain, best = gain + value, step
    if best[0] >= 0:
        _try_step(problem, ledger, levels, best, _KEEP)
    return best[0] >= 0


@njit(cache=True, nogil=True, inline="always")
def _own_change(problem: Problem, levels: Ints, drone: int, to: int) -> tuple[int, float, float]:
    """Return the change in places used, in power and in the drone's own value."""
    was = levels[drone]
    more_w = problem.power_w[drone, to] - problem.power_w[drone, was]
    return int(to > 0) - int(was > 0), more_w, problem.own_value[drone, to] - problem.own_value[drone, was]


@unallocating
def _try_step(
    problem: Problem, ledger: _Ledger, levels: Ints, step: tuple[int, int, int, int], keep: np.bool_
) -> tuple[float, float]:
    """Return the sites' change in guard weight met and in Q, when two drones take new levels."""
    first, first_to, second, second_to = step
    first_was, second_was = levels[first], levels[second]
    levels[first], levels[second] = first_to, second_to
    met = value = 0.0
    # Each drone's pairs are in order of site, so merging them visits every site once.
    one, one_end = problem.drone_start[first], problem.drone_start[first + 1]
    other, other_end = problem.drone_start[second], problem.drone_start[second + 1]
    beyond = len(problem.weight)
    while one < one_end or other < other_end:
        one_site = problem.pair_site[one] if one < one_end else beyond
        other_site = problem.pair_site[other] if other < other_end else beyond
        site = min(one_site, other_site)
        one, other = one + (one_site == site), other + (other_site == site)
        more_met, more_value = _rescore(problem, ledger, levels, site, keep)
        met, value = met + more_met, value + more_value
    if not keep:
        levels[first], levels[second] = first_was, second_was
    return met, value


@unallocating
def _rescore(
    problem: Problem, ledger: _Ledger, levels: Ints, site: int, keep: np.bool_
) -> tuple[float, float]:
    """Return how a site's guard weight met and its Q differ from the ledger's. With `keep`, update that."""
    met, accuracy, value = score_site(problem, levels, site, ledger.cases)
    risk = miss_risk(problem, levels, site, ledger.cases)
    value += ledger.accuracy_slope * accuracy - problem.miss_price * risk
    change = met - ledger.sites[site, _MET], value - ledger.sites[site, _VALUE]
    if keep:
        ledger.sites[site, _MET], ledger.sites[site, _VALUE], ledger.sites[site, _RISK] = met, value, risk
    return change
