"""Time watched and energy against an exact solver's best.

PYTHONPATH=tests python benchmarks/sorties/against_exact.py [FIRST_SEED [SECONDS]]
"""

import sys
import time
from random import Random

from exact import Case, Trip, solve

from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.sky import Sky
from support.sorties.cases import scattered, survey

SHAPES = ((2, [5], 90), (3, [4, 3], 90), (4, [4, 4], 60), (4, [4], 90), (6, [3, 3], 60), (8, [4, 4], 60))
"""Sites, each dock's drones, and the window's minutes."""
NOT_STARVED = 0.1


def made(seed, sites, drones, minutes):
    rng = Random(seed)
    docks = list(zip(scattered(rng, len(drones), 1_000), drones, strict=True))
    return survey(
        scattered(rng, sites, 1_500), docks, windows=[f"07:00-{7 + minutes // 60:02}:{minutes % 60:02}"]
    )


def numbers(problem):
    """Return the trips and battery that the planner works with, so that both have the same margins."""
    (since_s, until_s), battery, docks = problem.windows[0], Battery(problem), len(problem.docks)
    hops = next(Sky(problem, since_s, until_s).openings(0)).hops

    def trip(dock, place):
        out, home = hops.between(dock, dock, place), hops.between(dock, place, dock)
        return Trip(out.seconds, home.seconds, out.energy_wh + home.energy_wh)

    trips = [[trip(dock, docks + site) for dock in range(docks)] for site in range(len(problem.sites))]
    charging = battery.charge_wh_s, battery.turnaround_s, battery.full_wh, battery.reserve_wh, battery.margin
    return Case(
        until_s - since_s, [dock.drones for dock in problem.docks], trips, hops.station_wh_s, *charging
    )


def main(first_seed=100, seconds=60):
    print("| sites | drones | watched | solver's | Wh an hour | solver's | its gap | its CPU s |")
    for seed, shape in enumerate(SHAPES, first_seed):
        problem = made(seed, *shape)
        planned, case = plan(problem), numbers(problem)
        asked_s, share = len(problem.sites) * case.window_s, planned.watched_share
        began_s = time.process_time()
        best = solve(case, NOT_STARVED, seconds)
        cells = (
            f"{share:.1%}",
            best and f"{best.watched_s / asked_s:.1%}",
            f"{3600 * planned.energy_wh / share / asked_s:.1f}",
            best and f"{3600 * best.energy_wh / best.watched_s:.1f}",
            best and f"{best.gap:.0%}",
            f"{time.process_time() - began_s:.0f}",
        )
        print("", shape[0], sum(shape[1]), *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
