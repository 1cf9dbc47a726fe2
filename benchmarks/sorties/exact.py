"""The best unbroken watch of one window, as a mixed-integer program that shares no code with the planner.

Each site has a chain of possible visits, one sortie each. Binary variables say which dock flies a visit and
which visit its drone flies next. Times and charges are continuous, so nothing is lost to a time step.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

HANDOVER_S = 10
ENERGY_COST = 0.01
"""Of a second of flight, against a second watched."""


class Trip(NamedTuple):
    out_s: float
    home_s: float
    energy_wh: float


class Case(NamedTuple):
    window_s: float
    drones: list[int]
    trips: list[list[Trip]]
    """By site, then dock."""
    station_wh_s: float
    charge_wh_s: float
    turnaround_s: float
    full_wh: float
    reserve_wh: float
    margin: float


class Best(NamedTuple):
    watched_s: float
    energy_wh: float
    gap: float


class _Model:
    def __init__(self):
        self.columns, self.entries, self.limits = [], [], []

    def variable(self, high, worth=0.0, low=0.0, is_whole=False):
        self.columns.append((low, high, worth, is_whole))
        return len(self.columns) - 1

    def between(self, low, terms, high):
        self.entries += [(len(self.limits), *term) for term in terms]
        self.limits.append((low, high))

    def solve(self, seconds):
        low, high, worth, whole = np.array(self.columns).T
        rows, columns, values = zip(*self.entries, strict=True)
        matrix = coo_array((values, (rows, columns)), (len(self.limits), len(low)))
        constraints = LinearConstraint(matrix, *np.array(self.limits).T)
        options = {"time_limit": seconds}
        return milp(
            -worth, integrality=whole, bounds=Bounds(low, high), constraints=constraints, options=options
        )


def solve(case, least_share, seconds):
    """Return the most time watched, then the least energy, with each site watched for `least_share`."""
    model, window_s, docks = _Model(), case.window_s, range(len(case.drones))
    usable_wh = (case.full_wh - case.reserve_wh) / case.margin
    longest_s, cost = usable_wh / case.station_wh_s, ENERGY_COST / case.station_wh_s
    visits, energy_of = [], []
    for site, trips in enumerate(case.trips):
        nearest_s = longest_s - min(trip.energy_wh for trip in trips) / case.station_wh_s
        for number in range(math.ceil(window_s / nearest_s) + 1):
            start, stay = model.variable(window_s), model.variable(longest_s, 1 - ENERGY_COST)
            fixed_wh = [trip.energy_wh + HANDOVER_S * case.station_wh_s for trip in trips]
            flown = [model.variable(1, -cost * wh, is_whole=True) for wh in fixed_wh]
            charge = model.variable(case.full_wh)
            energy = [(stay, case.station_wh_s), *zip(flown, fixed_wh, strict=True)]
            stays_s = [(usable_wh - wh) / case.station_wh_s for wh in fixed_wh]
            model.between(0, [(each, 1) for each in flown], 1)
            model.between(0, [(stay, -1), *zip(flown, stays_s, strict=True)], np.inf)
            model.between(0, [(start, 1), (stay, 1)], window_s)
            model.between(case.reserve_wh, [(charge, 1), *((v, -case.margin * c) for v, c in energy)], np.inf)
            if number:
                _, before_start, before_stay, before_flown, *_ = visits[-1]
                model.between(0, [(start, 1), (before_start, -1), (before_stay, -1)], np.inf)
                model.between(0, [*((v, 1) for v in before_flown), *((v, -1) for v in flown)], 1)
            visits.append((site, start, stay, flown, charge, energy))
            energy_of += energy
        model.between(least_share * window_s, [(v[2], 1) for v in visits if v[0] == site], window_s)
    follows = _add_successions(model, case, visits)
    for dock in docks:
        mine = [(visit[3][dock], 1) for visit in visits]
        model.between(
            0, [*mine, *((arc, -1) for (_, _, at), arc in follows.items() if at == dock)], case.drones[dock]
        )
    _add_time_budget(model, case, visits, usable_wh)
    result = model.solve(seconds)
    if result.x is None:
        return None
    watched_s = sum(result.x[visit[2]] for visit in visits)
    return Best(watched_s, sum(result.x[v] * c for v, c in energy_of), result.mip_gap)


def _add_successions(model, case, visits):
    follows, numbers, docks = {}, range(len(visits)), range(len(case.drones))
    for a, b in product(numbers, numbers):
        (site_a, start_a, stay_a, _, charge_a, energy_a), (site_b, start_b, _, _, charge_b, _) = (
            visits[a],
            visits[b],
        )
        if a == b or (site_a == site_b and b < a):
            continue
        arcs = [model.variable(1, is_whole=True) for _ in docks]
        follows |= {(a, b, dock): arcs[dock] for dock in docks}
        trips = zip(case.trips[site_a], case.trips[site_b], strict=True)
        away_s = [back.home_s + case.turnaround_s + out.out_s + HANDOVER_S for back, out in trips]
        between = [(start_b, 1), (start_a, -1), (stay_a, -1)]
        model.between(
            -case.window_s,
            [*between, *((v, -case.window_s - s) for v, s in zip(arcs, away_s, strict=True))],
            np.inf,
        )
        rate = case.charge_wh_s
        slack_wh = case.full_wh - case.reserve_wh + rate * case.window_s
        gained = [(charge_b, 1), (charge_a, -1), *energy_a, *((v, -rate * c) for v, c in between)]
        model.between(
            -np.inf,
            [*gained, *((v, slack_wh + rate * s) for v, s in zip(arcs, away_s, strict=True))],
            slack_wh,
        )
    for at, dock, side in product(numbers, docks, (0, 1)):
        arcs = [(arc, 1) for key, arc in follows.items() if key[side] == at and key[2] == dock]
        model.between(-1, [*arcs, (visits[at][3][dock], -1)], 0)
    return follows


def _add_time_budget(model, case, visits, usable_wh):
    """Add a cut: the fleet's flying, turning round and charging must fit in the window."""
    terms, rate = [], case.charge_wh_s
    for site, _, stay, flown, _, energy in visits:
        away_s = [trip.out_s + trip.home_s + HANDOVER_S + case.turnaround_s for trip in case.trips[site]]
        terms += [(stay, 1), *zip(flown, away_s, strict=True), *((v, c / rate) for v, c in energy)]
    free_s = max(t.out_s + t.home_s for trips in case.trips for t in trips) + HANDOVER_S + case.turnaround_s
    model.between(0, terms, sum(case.drones) * (case.window_s + free_s + case.margin * usable_wh / rate))
