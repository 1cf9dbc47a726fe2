"""Branch and bound over a window of drones, with all others held as they are."""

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
    tally_sites,
)

ACCURACY, ACTIVE, POWER_W = range(3)
"""Entries of `totals`, the fleet-wide sums that a window needs and keeps up to date."""


class _Window(NamedTuple):
    """W drones and the T sites that they reach."""

    drones: Ints
    sites: Ints
    row: Ints
    """(S,) each of those sites' place in `sites`."""
    accuracy_elsewhere: float
    least_missed: Floats
    """(W + 1, W + 1, T, 2): at [d, k], the lowest miss chance that k drones from the d-th on can give."""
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
    size = len(drones)
    sites = _sites_reached(problem, drones, row)
    before, best = levels[drones], levels[drones]
    best_met, accuracy_here, best_value = score_sites(problem, levels, sites)
    best_value += problem.accuracy_term * np.log1p(totals[ACCURACY])
    best_accuracy, best_power_w = totals[ACCURACY], totals[POWER_W]
    elsewhere = totals[ACCURACY] - accuracy_here
    window = _Window(
        drones,
        sites,
        row,
        elsewhere,
        _least_missed(problem, drones, row, len(sites)),
        np.empty((len(sites), 5)),
        np.empty((size, TOP_LEVEL + 1, 2)),
    )

    # A node at depth d has chosen for the first d drones, and is itself the schedule with the rest off.
    tally = np.empty((size + 1, len(sites), COLUMNS))
    active, power_w, own = np.empty(size + 1, np.int64), np.empty(size + 1), np.zeros(size + 1)
    active[0], power_w[0] = totals[ACTIVE], totals[POWER_W]
    least_step_w = np.inf
    for drone in drones:
        active[0] -= levels[drone] > 0
        power_w[0] -= problem.power_w[drone, levels[drone]]
        best_value += problem.own_value[drone, levels[drone]]
        least_step_w = min(least_step_w, problem.power_w[drone, 1])
        levels[drone] = 0
    tally_sites(problem, levels, sites, tally[0])

    chosen = np.zeros(size, np.int64)
    depth = 0
    for _ in range(nodes):
        affordable = (problem.max_power_w - power_w[depth]) / least_step_w
        spare = int(max(0, min(size - depth, problem.max_active - active[depth], affordable)))
        met, could_meet, accuracy, value, fillable = _appraise(problem, window, tally[depth], depth, spare)
        value += own[depth]
        if _beats(met - best_met, value - best_value, best_power_w - power_w[depth], drones, chosen, best):
            best_met, best_value, best_accuracy, best_power_w = met, value, accuracy, power_w[depth]
            best[:] = chosen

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
            if power_w[depth] + problem.power_w[drones[depth], chosen[depth]] <= problem.max_power_w:
                break
        if depth < 0:
            break
        drone, level = drones[depth], chosen[depth]
        _switch_on(problem, tally, depth, row, drone, level)
        active[depth + 1] = active[depth] + (level > 0)
        power_w[depth + 1] = power_w[depth] + problem.power_w[drone, level]
        own[depth + 1] = own[depth] + problem.own_value[drone, level]
        depth += 1

    changed = False
    totals[ACCURACY], totals[ACTIVE], totals[POWER_W] = best_accuracy, active[0], best_power_w
    for index, drone in enumerate(drones):
        levels[drone] = best[index]
        totals[ACTIVE] += best[index] > 0
        changed |= best[index] != before[index]
    for site in sites:
        row[site] = -1
    return changed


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
    problem: Problem, window: _Window, tally: Floats, depth: int, spare: int
) -> tuple[float, float, float, float, float]:
    """Return a node's weight met, an upper bound on that, G, the sites' Q, and the penalty removable."""
    rgb, lidar, least, slope = problem.omega[0], problem.omega[1], window.least_missed, window.slope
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
