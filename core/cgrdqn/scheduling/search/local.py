"""Local search for large fleets: the exact search, run on one site's neighbourhood at a time."""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.search.exact import improve_window
from cgrdqn.scheduling.search.problem import Problem
from cgrdqn.scheduling.search.score import score_sites, usage

_WINDOW = 6
_WINDOW_ACTIVE = 4
_WINDOW_NODES = np.int64(2_000)  # For a Python constant, Numba would compile the exact search again.
_MAX_SWEEPS = 6


@njit(cache=True, nogil=True)
def fleet_totals(problem: Problem, levels: Ints) -> Floats:
    active, power_w = usage(problem, levels)
    return np.array([score_sites(problem, levels, np.arange(len(problem.weight)))[1], active, power_w])


@njit(cache=True, nogil=True)
def descend(problem: Problem, levels: Ints, guard_settled: bool) -> None:
    """Improve `levels` in place, revisiting a site whenever a drone that reaches it has changed."""
    totals, home = fleet_totals(problem, levels), home_sites(problem)
    row = np.full(len(problem.weight), -1)
    stale = np.ones(len(problem.weight), np.bool_)
    window = np.empty(_WINDOW, np.int64)
    for _ in range(_MAX_SWEEPS):
        for site in range(len(stale)):
            if not stale[site]:
                continue
            stale[site] = False
            cursor = problem.site_start[site]
            while cursor < problem.site_start[site + 1]:
                size, cursor = _fill_window(problem, levels, home, site, cursor, window)
                drones = window[:size]
                before = levels[drones]
                if size and improve_window(
                    problem, levels, totals, drones, row, guard_settled, int(_WINDOW_NODES)
                ):
                    _mark_stale(problem, drones, before, levels, stale)


@njit(cache=True, nogil=True)
def _fill_window(
    problem: Problem, levels: Ints, home: Ints, site: int, cursor: int, window: Ints
) -> tuple[int, int]:
    """Fill `window` with the site's strongest active drones, then its next candidates from `cursor` on.

    Candidates are its few strongest drones and those at home here, so every drone gets a turn.
    Returns the window's size, 0 if no candidate is left, and the next cursor.
    """
    first, end = problem.site_start[site], problem.site_start[site + 1]
    size, active_up_to = 0, first
    for index in range(first, end):
        drone = problem.pair_drone[problem.site_pairs[index]]
        if levels[drone] and size < _WINDOW_ACTIVE and (index < first + _WINDOW or home[drone] == site):
            window[size] = drone
            size, active_up_to = size + 1, index + 1
    fresh = cursor == first
    while cursor < end and size < _WINDOW:
        drone = problem.pair_drone[problem.site_pairs[cursor]]
        taken = levels[drone] > 0 and cursor < active_up_to
        if not taken and (cursor < first + _WINDOW or home[drone] == site):
            window[size] = drone
            size, fresh = size + 1, True
        cursor += 1
    return size if fresh else 0, cursor


@njit(cache=True, nogil=True)
def home_sites(problem: Problem) -> Ints:
    """Return (N,) the site that each drone sees best, or -1."""
    home = np.full(len(problem.power_w), -1)
    strongest = np.full(len(problem.power_w), -1.0)
    for pair, drone in enumerate(problem.pair_drone):
        strength = problem.quality[pair, TOP_LEVEL, 0] + problem.quality[pair, TOP_LEVEL, 1]
        if strength > strongest[drone]:
            home[drone], strongest[drone] = problem.pair_site[pair], strength
    return home


@njit(cache=True, nogil=True)
def _mark_stale(problem: Problem, drones: Ints, before: Ints, levels: Ints, stale: Bools) -> None:
    for index, drone in enumerate(drones):
        if levels[drone] != before[index]:
            for pair in range(problem.drone_start[drone], problem.drone_start[drone + 1]):
                stale[problem.pair_site[pair]] = True
