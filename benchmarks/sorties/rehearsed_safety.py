"""Reserves and dark sites over simulated sorties with gusts, error in the energy model, loss and failures.

PYTHONPATH=tests python benchmarks/sorties/rehearsed_safety.py [FIRST_SEED [SORTIES]]
"""

import sys
from collections import Counter
from itertools import count
from random import Random

from cgrdqn.sorties.upkeep.conditions import weather_stop
from cgrdqn.world.docks.dispatcher import ROUND_S
from cgrdqn.world.docks.rehearsal import steps
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.world import FIRST_TEST_SEED
from support.docked import DarkSites, docked
from support.sorties.cases import scattered

RESUMING_S = 240
"""After a grounding, the longest that the first drones take to get back to their sites."""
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


def is_grounded(airfield):
    """Return whether the mast's reading, or wind that turned a drone back, rules out flying."""
    dispatcher, now_s = airfield.dispatcher, airfield.now_s
    return now_s < dispatcher.standing.windy_until_s or weather_stop(dispatcher.problem, now_s, now_s + 1)


def main(first_seed=FIRST_TEST_SEED, sorties=1_000):
    flown, total = [], Counter()
    for seed in count(first_seed):
        problem = survey_problem(scenario := town(seed), seed)
        judge, grounded_s, seconds = DarkSites(scenario, problem.windows), 0, Counter(asked=24 * 3_600)
        for step in steps(scenario, problem, seed):
            dark_s, needless = judge.dark_s, len(judge.needless)
            judge.add(step)
            grounded_s = step.span[1] if is_grounded(step.airfield) else grounded_s
            when = "grounded" if step.span[1] < grounded_s + RESUMING_S else "flying"
            seconds[f"dark while {when}"] += round(judge.dark_s - dark_s)
            seconds[f"needless while {when}"] += ROUND_S * (len(judge.needless) - needless)
        flown += [sortie for drone in step.airfield.aircraft for sortie in drone.flown]
        total += seconds
        print(f"seed {seed}: {len(flown)} sorties, {dict(+seconds)}", flush=True)
        if len(flown) >= sorties:
            break
    landings_pct, reserve_pct = [sortie.landing_pct for sortie in flown], scenario.limits.battery_reserve_pct
    under = sum(pct < reserve_pct for pct in landings_pct)
    print(f"{len(flown)} sorties: lowest {min(landings_pct)} %, {under} under the {reserve_pct} % reserve")
    print(f"home early: {dict(Counter(sortie.early for sortie in flown if sortie.early))}")
    print(f"site-seconds: {dict(total)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
