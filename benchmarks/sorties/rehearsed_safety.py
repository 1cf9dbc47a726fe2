"""Reserves and dark sites over simulated sorties with gusts, error in the energy model, loss and failures.

PYTHONPATH=tests python benchmarks/sorties/rehearsed_safety.py [FIRST_SEED [SORTIES]]
"""

import sys
from collections import Counter
from itertools import count
from random import Random

from cgrdqn.world.docks.rehearsal import steps
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.world import FIRST_TEST_SEED
from support.docked import DarkSites, docked
from support.sorties.cases import scattered

FAULTS = {
    "energy_error": 0.1,
    "drone_failures_per_h": 0.05,
    "dock_failures_per_h": 0.05,
    "vanishings_per_h": 0.05,
    "burst_share": 0.05,
    "repair_s": 1_800,
}


def town(seed):
    """Return four sites that are to be watched for six hours by 14 drones from two docks."""
    rng = Random(seed)
    wind_m_s = rng.uniform(1, 4)
    air = {"wind_m_s": wind_m_s, "gust_m_s": 1.4 * wind_m_s, "wind_from_deg": rng.uniform(0, 360)}
    return docked(
        scattered(rng, 4, 900),
        [(point, 7) for point in scattered(rng, 2, 600)],
        survey={"windows": ["09:00-15:00"]},
        conditions={"weather": "day", "loss": 0.1} | air,
        faults=FAULTS,
    )


def main(first_seed=FIRST_TEST_SEED, sorties=1_000):
    flown, dark_s, needless, asked_s = [], 0, 0, 0
    for seed in count(first_seed):
        problem = survey_problem(scenario := town(seed), seed)
        judge = DarkSites(scenario, problem.windows)
        for step in steps(scenario, problem, seed):
            judge.add(step)
        flown += [sortie for drone in step.airfield.aircraft for sortie in drone.flown]
        dark_s, needless, asked_s = (
            dark_s + judge.dark_s,
            needless + len(judge.needless),
            asked_s + 24 * 3_600,
        )
        print(
            f"seed {seed}: dark for {judge.dark_s:.0f} s, needlessly at {len(judge.needless)} steps of 10 s"
        )
        if len(flown) >= sorties:
            break
    landings_pct, reserve_pct = [sortie.landing_pct for sortie in flown], scenario.limits.battery_reserve_pct
    under = sum(pct < reserve_pct for pct in landings_pct)
    print(f"{len(flown)} sorties: lowest {min(landings_pct)} %, {under} under the {reserve_pct} % reserve")
    print(f"home early: {dict(Counter(sortie.early for sortie in flown if sortie.early))}")
    print(f"dark for {dark_s / asked_s:.2%} of the time, and needlessly at {needless} steps")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
