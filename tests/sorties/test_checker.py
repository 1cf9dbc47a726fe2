"""The checker finds each kind of fault, when a sound plan or its problem is spoiled."""

from copy import deepcopy
from dataclasses import replace

import pytest

from cgrdqn.model.settings import Weather
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.problem import Progress
from support.sorties.cases import ring, survey, zone
from support.sorties.checker import as_json, faults

SITES = [(900, 0), (-900, 0)]
PROBLEM = survey(SITES, 3)


@pytest.fixture(scope="module")
def sound():
    return as_json(plan(PROBLEM, effort=0))


def broken(problem, result, progress=None):
    return {rule for rule, _ in faults(problem, result, progress)}


def test_the_sound_plan_passes(sound):
    assert sound["unwatched"]
    assert broken(PROBLEM, sound) == set()


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("reserve", survey(SITES, 3, limits={"battery_reserve_pct": 27})),
        ("charge", survey(SITES, 3, airframe={"charge_w": 200})),
        ("overlap", survey(SITES, 3, airframe={"turnaround_s": 3_000})),
        ("energy", survey(SITES, 3, airframe={"hover_power_w": 220})),
        ("link", survey(SITES, 3, airframe={"link_m": 800})),
        ("cap", survey(SITES, 3, limits={"max_airborne": 1})),
        ("wind", survey(SITES, 3, weather=Weather(wind_m_s=1, gust_m_s=8))),
        ("speed", survey(SITES, 3, weather=Weather(wind_m_s=1, wind_from_deg=90))),
        ("zone", replace(PROBLEM, zones=[zone(ring(4, 30, (400, 0)))])),
        ("visit", survey([(900, 40), (-900, 0)], 3)),
        ("cause", survey(SITES, 4)),
    ],
)
def test_another_problem_shows_a_fault(sound, rule, problem):
    assert rule in broken(problem, sound)


def twin(result):
    result["sorties"].append(result["sorties"][0] | {"drone": result["sorties"][1]["drone"]})


@pytest.mark.parametrize(
    ("rule", "spoil"),
    [
        ("separation", twin),
        ("dock spacing", twin),
        ("path", lambda result: result["sorties"][0]["path"].pop()),
        ("unwatched", lambda result: result["unwatched"].pop()),
        ("unwatched", lambda result: result["sorties"].pop()),
        ("watched_share", lambda result: result.update(watched_share=result["watched_share"] + 0.001)),
        *(
            ("cause", lambda result, cause=cause: result["unwatched"][0].update(cause=cause))
            for cause in ("wind", "rain", "zone", "out_of_range", "max_airborne")
        ),
    ],
)
def test_a_spoiled_plan_shows_a_fault(sound, rule, spoil):
    spoil(result := deepcopy(sound))
    assert rule in broken(PROBLEM, result)


def test_a_drone_out_of_service_may_not_launch(sound):
    assert "launch" in broken(PROBLEM, sound, Progress(out_of_service=frozenset(["d0-1"])))
