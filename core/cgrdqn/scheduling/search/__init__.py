"""The argmax over allowed schedules, shared by acting, exploring and the TD target.

The objective is lexicographic. `guarded` first maximises the weight of the sites met, without prices (the
guard). `repriced` then maximises Q without lowering that weight, so no prices can break a limit or meet less.
"""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.search.anneal import anneal
from cgrdqn.scheduling.search.exact import improve_window
from cgrdqn.scheduling.search.hedge import hedge
from cgrdqn.scheduling.search.local import descend, fleet_totals
from cgrdqn.scheduling.search.problem import Problem, pose
from cgrdqn.scheduling.search.score import TIE, score

__all__ = ["EXACT_UP_TO", "Problem", "guard_met", "guarded", "improved", "pose", "repriced", "score"]

EXACT_UP_TO = 12
_EXACT_PAIR_VISITS = 4_000_000_000
"""Enough to visit every schedule of 12 drones that reach 14 sites each, even if nothing is pruned."""


def guarded(problem: Problem, before: Ints) -> Ints:
    """Return the best schedule without prices, starting from `before`, the previous slot's levels."""
    usable = _usable(problem)
    levels = improved(problem, _cut_to_limits(problem, before * usable))
    if np.count_nonzero(usable) > EXACT_UP_TO:
        met, ceiling = score(problem, levels)[0], score(problem, TOP_LEVEL * usable)[0]
        if met < ceiling - TIE:
            annealed = anneal(problem, levels, ceiling)
            if score(problem, annealed)[0] > met + TIE:
                descend(problem, annealed, False)
                return annealed
    return levels


def guard_met(problem: Problem, before: Ints) -> Ints:
    """Return a schedule that meets as much weight as `guarded`'s, as a start for `repriced`.

    A small fleet's search is exact from any start, so `before` will do if it still meets every site.
    """
    usable = _usable(problem)
    if usable.sum() <= EXACT_UP_TO:
        start = _cut_to_limits(problem, before * usable)
        if score(problem, start)[0] >= 1 - TIE:
            return start
    return guarded(problem, before)


def repriced(problem: Problem, start: Ints) -> Ints:
    """Return the best schedule with prices that meets as much weight as the allowed schedule `start`."""
    levels = improved(problem, start, guard_settled=True)
    if problem.setbacks.any():
        hedge(problem, levels)
    return levels


def _usable(problem: Problem) -> Ints:
    """Return (N,) 1 for each drone that is eligible and reaches a site, else 0."""
    return (problem.drone_start[1:] > problem.drone_start[:-1]).astype(np.int64)


def improved(problem: Problem, start: Ints, guard_settled: bool = False) -> Ints:
    """Return the optimum for a small fleet, or a local optimum near `start` for a large one."""
    levels, drones = start.copy(), _usable(problem).nonzero()[0]
    if len(drones) > EXACT_UP_TO:
        descend(problem, levels, guard_settled)
    elif len(drones):
        _solve(problem, levels, drones, guard_settled)
    return levels


@njit(cache=True, nogil=True)
def _solve(problem: Problem, levels: Ints, drones: Ints, guard_settled: bool) -> None:
    # Strong drones first: once they are off, the bounds soon show that the rest cannot make up for them.
    strength = np.zeros(len(levels))
    for pair, drone in enumerate(problem.pair_drone):
        strength[drone] += problem.quality[pair, TOP_LEVEL, 0] + problem.quality[pair, TOP_LEVEL, 1]
    ordered = np.empty_like(drones)
    for place in range(len(drones)):
        ordered[place] = drones[np.argmax(strength[drones])]
        strength[ordered[place]] = -1
    row, nodes = np.full(len(problem.weight), -1), _EXACT_PAIR_VISITS // len(problem.pair_drone)
    improve_window(problem, levels, fleet_totals(problem, levels), ordered, row, guard_settled, nodes)


def _cut_to_limits(problem: Problem, levels: Ints) -> Ints:
    """Return `levels` with the active drones kept, in order, while they fit K and the power cap."""
    power_w = problem.power_w[np.arange(len(levels)), levels]
    fits = ((levels > 0).cumsum() <= problem.max_active) & (power_w.cumsum() <= problem.max_power_w)
    kept: Ints = levels * fits
    return kept
