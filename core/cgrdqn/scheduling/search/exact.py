"""Branch and bound over a window of drones, with all others held as they are. It ignores setbacks."""

from typing import NamedTuple

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import ROUNDING, TOP_LEVEL
from cgrdqn.scheduling.search.problem import Problem
from cgrdqn.scheduling.search.score import (
    COLUMNS,
    GUARD,
    NONE,
    ONE,
    TIE,
    add_drone,
    penalty,
    score_sites,
    tally_site,
    unallocating,
)

ACCURACY, ACTIVE, POWER_W = range(3)
"""Entries of `totals`, the fleet-wide sums that a window needs and keeps up to date."""
_OWN_VALUE = 0


class _Window(NamedTuple):
    """W drones, the T sites that they reach, and the search's working memory."""

    drones: Ints
    sites: Ints
    row: Ints
    """(S,) each of those sites' place in `sites`."""
    accuracy_elsewhere: float
    least_missed: Floats
    """(W + 1, W + 1, T, 2): at [d, k], the lowest miss chance that k drones from the d-th on can give."""
    tally: Floats
    """(W + 1, T, COLUMNS) for the node at each depth."""
    used: Floats
    """(W + 1, 3) for the node at each depth: the drones' own value, the places used, and the power."""
    chosen: Ints
    best: Ints
    """(W,) levels: the present node's, and the best so far."""
    slope: Floats
    """(T, 5) scratch: by modality, the Q added and the penalty removed per unit of q; then the penalty."""
    offers: Floats
    """(W, 4, 2) scratch: bounds on a drone's gain apart from the penalty, and on the penalty it removes."""


@njit(cache=True, nogil=True)
def improve_window(
    problem: Problem, levels: Ints, totals: Floats, drones: Ints, row: Ints, guard_settled: bool, nodes: int
) -> bool:
    """Set `drones` to their best levels: most guard weight met, then most Q, least power, and lowest id.

    `guard_settled` says not to look for more weight met, which prunes far more. The search stops after
    `nodes` nodes with the best so far. `row` is scratch, all -1. Returns whether anything changed.
    """
    size, sites, before = len(drones), _sites_reached(problem, drones, row), levels[drones]
    met, accuracy_here, value = score_sites(problem, levels, sites)
    value += problem.accuracy_term * np.log1p(totals[ACCURACY])
    window = _Window(
        drones=drones,
        sites=sites,
        row=row,
        accuracy_elsewhere=totals[ACCURACY] - accuracy_here,
        least_missed=_least_missed(problem, drones, row, len(sites)),
        tally=np.empty((size + 1, len(sites), COLUMNS)),
        used=np.zeros((size + 1, 3)),
        chosen=np.zeros(size, np.int64),
        best=levels[drones],
        slope=np.empty((len(sites), 5)),
        offers=np.empty((size, TOP_LEVEL + 1, 2)),
    )
    window.used[0, ACTIVE], window.used[0, POWER_W] = totals[ACTIVE], totals[POWER_W]
    for drone in drones:
        window.used[0, ACTIVE] -= levels[drone] > 0
        window.used[0, POWER_W] -= problem.power_w[drone, levels[drone]]
        value += problem.own_value[drone, levels[drone]]
        levels[drone] = 0
    for site in sites:
        tally_site(problem, levels, site, window.tally[0], row[site])
    _branch_and_bound(problem, window, totals, met, value, guard_settled, nodes)

    changed = False
    totals[ACTIVE] = window.used[0, ACTIVE]
    for index, drone in enumerate(drones):
        levels[drone] = window.best[index]
        totals[ACTIVE] += levels[drone] > 0
        changed |= levels[drone] != before[index]
    for site in sites:
        row[site] = -1
    return changed


@unallocating
def _branch_and_bound(
    problem: Problem,
    window: _Window,
    totals: Floats,
    best_met: float,
    best_value: float,
    guard_settled: bool,
    nodes: int,
) -> None:
    """Search depth first, updating `window.best`, and its accuracy and power in `totals`.

    A node at depth d has chosen for the first d drones, and is itself the schedule with the rest off.
    """
    drones, chosen, best, used = window.drones, window.chosen, window.best, window.used
    least_step_w = np.inf
    for drone in drones:
        least_step_w = min(least_step_w, problem.power_w[drone, 1])
    depth = 0
    for _ in range(nodes):
        power_w = used[depth, POWER_W]
        affordable = (problem.max_power_w - power_w) / least_step_w
        spare = int(max(0, min(len(drones) - depth, problem.max_active - used[depth, ACTIVE], affordable)))
        met, could_meet, accuracy, value, fillable = _appraise(problem, window, depth, spare)
        value += used[depth, _OWN_VALUE]
        if _beats(met - best_met, value - best_value, totals[POWER_W] - power_w, drones, chosen, best):
            best_met, best_value, totals[ACCURACY], totals[POWER_W] = met, value, accuracy, power_w
            for index in range(len(drones)):
                best[index] = chosen[index]

        promising = spare > 0 and could_meet >= best_met - TIE
        if promising and (guard_settled or could_meet <= best_met + TIE):
            promising = value + _most_to_gain(problem, window, depth, fillable) >= best_value - TIE
        if promising:
            chosen[depth] = TOP_LEVEL + 1
        else:
            depth -= 1

        # On to the next level that the power cap allows, backing up past drones that have tried them all.
        while depth >= 0:
            if chosen[depth] == 0:
                depth -= 1
                continue
            chosen[depth] -= 1
            if used[depth, POWER_W] + problem.power_w[drones[depth], chosen[depth]] <= problem.max_power_w:
                break
        if depth < 0:
            break
        drone, level = drones[depth], chosen[depth]
        _switch_on(problem, window.tally, depth, window.row, drone, level)
        used[depth + 1, _OWN_VALUE] = used[depth, _OWN_VALUE] + problem.own_value[drone, level]
        used[depth + 1, ACTIVE] = used[depth, ACTIVE] + (level > 0)
        used[depth + 1, POWER_W] = used[depth, POWER_W] + problem.power_w[drone, level]
        depth += 1


@njit(cache=True, nogil=True, inline="always")
def _switch_on(problem: Problem, tally: Floats, depth: int, row: Ints, drone: int, level: int) -> None:
    for site in range(tally.shape[1]):
        for column in range(COLUMNS):
            tally[depth + 1, site, column] = tally[depth, site, column]
    if level:
        child, trust = tally[depth + 1], problem.trust[drone, level]
        for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
            add_drone(child, row[problem.pair_site[pair]], problem.quality, pair, level, trust)


@njit(cache=True, nogil=True, inline="always")
def _beats(
    more_met: float, more_value: float, less_power_w: float, drones: Ints, mine: Ints, best: Ints
) -> bool:
    if abs(more_met) > TIE:
        return more_met > 0
    if abs(more_value) > TIE:
        return more_value > 0
    if abs(less_power_w) > ROUNDING:
        return less_power_w > 0
    first = -1
    for index in range(len(drones)):
        if mine[index] != best[index] and (first < 0 or drones[index] < drones[first]):
            first = index
    return first >= 0 and bool(mine[first] > best[first])


@njit(cache=True, nogil=True, inline="always")
def _appraise(
    problem: Problem, window: _Window, depth: int, spare: int
) -> tuple[float, float, float, float, float]:
    """Return a node's weight met, an upper bound on that, G, the sites' Q, and the penalty removable."""
    rgb, lidar, least, slope = problem.omega[0], problem.omega[1], window.least_missed, window.slope
    tally = window.tally[depth]
    met = could_meet = value = fillable = 0.0
    accuracy = window.accuracy_elsewhere
    for row, site in enumerate(window.sites):
        weight, allowance = problem.weight[site], 1 - problem.min_accuracy
        least_rgb, least_lidar = least[depth, spare, row, 0], least[depth, spare, row, 1]
        miss_rgb, miss_lidar = rgb * tally[row, GUARD], lidar * tally[row, GUARD + 1]
        if miss_rgb * least_rgb + miss_lidar * least_lidar <= allowance + ROUNDING:
            could_meet += problem.guard_weight[site]
            met += problem.guard_weight[site] * (miss_rgb + miss_lidar <= allowance + ROUNDING)

        miss_rgb, miss_lidar = rgb * tally[row, NONE], lidar * tally[row, NONE + 1]
        allowance -= problem.margin
        short, per_unit = miss_rgb + miss_lidar - allowance, weight * problem.shortfall_term
        least_short = miss_rgb * least_rgb + miss_lidar * least_lidar - allowance
        owed = penalty(short, per_unit, problem.miss_price)
        accuracy += weight * (1 - miss_rgb - miss_lidar)
        value += weight * problem.marginal_term * (rgb * tally[row, ONE] + lidar * tally[row, ONE + 1]) - owed
        fillable += owed - penalty(least_short, per_unit, problem.miss_price)
        rate = owed / max(short - ROUNDING, TIE)
        slope[row, 2], slope[row, 3], slope[row, 4] = rate * miss_rgb, rate * miss_lidar, owed

    tangent = problem.accuracy_term / (1 + accuracy) + problem.marginal_term
    for row, site in enumerate(window.sites):
        for modality in range(2):
            rate = tangent * tally[row, NONE + modality] - problem.marginal_term * tally[row, ONE + modality]
            slope[row, modality] = problem.weight[site] * problem.omega[modality] * max(0.0, rate)
    return met, could_meet, accuracy, value + problem.accuracy_term * np.log1p(accuracy), fillable


@njit(cache=True, nogil=True, inline="always")
def _most_to_gain(problem: Problem, window: _Window, depth: int, fillable: float) -> float:
    """Return an upper bound on what the undecided drones can add to Q.

    Gains are submodular: no drone adds more later than it would now. A drone's fill is the penalty that it
    removes. The total is at most `fillable` and at most the sum of the fills, so any convex blend of the two
    bounds it. Two blends are tried: fills alone, and the one at which the cheapest drone breaks even.
    """
    quality, slope, offers = problem.quality, window.slope, window.offers
    blend = 1.0
    for index in range(depth, len(window.drones)):
        drone = window.drones[index]
        for level in range(1, TOP_LEVEL + 1):
            gain, fill, trust = problem.own_value[drone, level], 0.0, problem.trust[drone, level]
            for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
                row = window.row[problem.pair_site[pair]]
                rgb, lidar = trust * quality[pair, level, 0], trust * quality[pair, level, 1]
                gain += slope[row, 0] * rgb + slope[row, 1] * lidar
                fill += min(slope[row, 4], slope[row, 2] * rgb + slope[row, 3] * lidar)
            offers[index, level, 0], offers[index, level, 1] = gain, fill
            if gain < 0 < gain + blend * fill:
                blend = -gain / fill

    by_fills, blended = 0.0, (1 - blend) * fillable
    for index in range(depth, len(window.drones)):
        most = most_blended = 0.0
        for level in range(1, TOP_LEVEL + 1):
            most = max(most, offers[index, level, 0] + offers[index, level, 1])
            most_blended = max(most_blended, offers[index, level, 0] + blend * offers[index, level, 1])
        by_fills += most
        blended += most_blended
    return min(by_fills, blended)


@njit(cache=True, nogil=True)
def _sites_reached(problem: Problem, drones: Ints, row: Ints) -> Ints:
    pairs = 0
    for drone in drones:
        pairs += problem.drone_start[drone + 1] - problem.drone_start[drone]
    sites, count = np.empty(pairs, np.int64), 0
    for drone in drones:
        for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
            site = problem.pair_site[pair]
            if row[site] < 0:
                row[site], sites[count] = count, site
                count += 1
    return sites[:count]


@njit(cache=True, nogil=True)
def _least_missed(problem: Problem, drones: Ints, row: Ints, sites: int) -> Floats:
    size = len(drones)
    least = np.ones((size + 1, size + 1, sites, 2))
    for depth in range(size - 1, -1, -1):
        drone = drones[depth]
        for spare in range(1, size + 1):
            for site in range(sites):
                for modality in range(2):
                    least[depth, spare, site, modality] = least[depth + 1, spare, site, modality]
            for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
                site = row[problem.pair_site[pair]]
                for modality in range(2):
                    misses = 1 - problem.quality[pair, TOP_LEVEL, modality]
                    with_it = least[depth + 1, spare - 1, site, modality] * misses
                    least[depth, spare, site, modality] = min(least[depth, spare, site, modality], with_it)
    return least
