"""Plan seeded random surveys, afresh, from part way and by the plain rule, and check every plan.

PYTHONPATH=tests python benchmarks/sorties/random_cases.py 0 1000
"""

import sys
from collections import Counter

from cgrdqn.sorties.planner import plain_rule, plan
from support.sorties.cases import part_way, random_survey
from support.sorties.checker import as_json, faults

totals: Counter[str] = Counter()
for seed in range(*map(int, sys.argv[1:])):
    problem = random_survey(seed)
    first = plan(problem, effort=0 if seed % 10 else 300)
    progress = part_way(problem, first, seed)
    plans = {"fresh": (first, None), "plain": (plain_rule(problem), None)}
    for name, (result, start) in (plans | {"resumed": (plan(problem, progress, effort=0), progress)}).items():
        found = faults(problem, as_json(result), start)
        totals.update(
            plans=1, sorties=len(result.sorties), gaps=len(result.unwatched), faulty=int(bool(found))
        )
        for rule, detail in dict(found).items():
            print(seed, name, rule, detail, flush=True)
    if seed % 50 == 49:
        print(seed, dict(totals), flush=True)
