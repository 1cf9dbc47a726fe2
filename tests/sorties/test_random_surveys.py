"""Seeded random surveys, checked by code that shares nothing with the planner."""

import pytest

from cgrdqn.sorties.planner import plain_rule, plan
from support.sorties.cases import part_way, random_survey
from support.sorties.checker import as_json, faults


@pytest.mark.parametrize("seed", [*range(24), 57, 60, 148, 240, 2217, 20172, 30372])
def test_a_plan_and_its_repair_keep_every_rule(seed):
    problem = random_survey(seed)
    first = plan(problem, effort=0 if seed % 4 else 300)
    assert faults(problem, as_json(first)) == []
    progress = part_way(problem, first, seed)
    assert faults(problem, as_json(plan(problem, progress, effort=0)), progress) == []


@pytest.mark.parametrize("seed", [*range(24, 36), 455, 9086])
def test_the_plain_rule_keeps_every_rule(seed):
    problem = random_survey(seed)
    assert faults(problem, as_json(plain_rule(problem))) == []
