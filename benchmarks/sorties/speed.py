"""The time of a repair for 200 drones, and how time and memory grow with ten times the sites.

PYTHONPATH=tests python benchmarks/sorties/speed.py [ZONES_FILE LON LAT]
"""

import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from cgrdqn.inputs.zones.reader import read_zones
from cgrdqn.sorties.planner import DEFAULT_EFFORT, plan
from cgrdqn.sorties.problem import Progress
from support.sorties.cases import scattered, survey


def town(sites, per_dock, **keys):
    """Return a survey with 2.5 drones a site, and as many sites to a square kilometre whatever its size."""
    rng, drones = Random(0), round(2.5 * sites)
    reach_m = 220 * sites**0.5
    docks = (
        drones if per_dock is None else [(at, per_dock) for at in scattered(rng, drones // per_dock, reach_m)]
    )
    return survey(scattered(rng, sites, reach_m), docks, **keys)


def timed(*arguments, effort=0):
    started_s = time.process_time()
    return plan(*arguments, effort=effort), time.process_time() - started_s


def peak_mb(problem):
    tracemalloc.start()
    plan(problem, effort=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def repair():
    problem = town(80, 10, windows=["07:00-09:00"])
    first, fresh_s = timed(problem)
    now_s = problem.windows[0][0] + 900
    lost, *aloft = (sortie for sortie in first.sorties if sortie.launch.timestamp() < now_s)
    progress = Progress(now_s, {}, frozenset([lost.drone]), [v for s in aloft for v in s.visits], aloft)
    result, took_s = timed(problem, progress)
    print(f"200 drones: planned in {fresh_s:.2f} s; {len(result.sorties)} sorties repaired in {took_s:.2f} s")


def growth(name, *problems):
    measures = {
        "s by default": lambda problem: timed(problem, effort=DEFAULT_EFFORT)[1],
        "s at effort 0": lambda problem: timed(problem)[1],
        "MB": peak_mb,
    }
    for unit, measure in measures.items():
        small, large = map(measure, problems)
        print(f"{name}: {small:.2f} to {large:.2f} {unit} (x{large / small:.1f})")


def main(zones_file=None, *origin):
    timed(town(2, 1))  # The first plan loads libraries.
    repair()
    for name, per_dock in (("docks of ten", 10), ("one dock", None), ("docks of one", 1)):
        growth(name, town(8, per_dock), town(80, per_dock))
    if zones_file:
        zones, origin = read_zones(Path(zones_file)).zones, tuple(map(float, origin))
        # A zone that covers the whole town would leave nothing to plan.
        zones = [zone for zone in zones if np.ptp(zone.rings[0], axis=0).max() < 0.02]
        growth("real zones", *(replace(town(sites, 10, origin=origin), zones=zones) for sites in (8, 80)))


if __name__ == "__main__":
    main(*sys.argv[1:])
