"""Where in its survey an episode begins, and the drones as they then are."""

from collections.abc import Callable
from datetime import datetime

import numpy as np

from cgrdqn.sorties.problem import Problem
from cgrdqn.world.docks.airfield import Airfield, Dispatch
from cgrdqn.world.faults import Faults, Trouble
from cgrdqn.world.scenario import Scenario

_MINUTE_S, _HOUR_S = 60, 3_600
FLYING_OUT_S = 1_800
"""Flying begins this long before the watching does."""
_DRAWS = 200


def draw_start_s(
    scenario: Scenario, problem: Problem, suits: Callable[[datetime], bool], rng: np.random.Generator
) -> float:
    """Return a moment in the windows that leaves room for an episode, and that `suits` if one is found."""
    since_s, until_s = np.array(problem.windows).T
    room_s = np.maximum(1, until_s - since_s - scenario.episode_slots * scenario.slot_s)
    window = rng.choice(len(room_s), _DRAWS, p=room_s / room_s.sum())
    starts_s: list[float] = np.floor(since_s[window] + rng.random(_DRAWS) * room_s[window]).tolist()
    return next((start_s for start_s in starts_s if suits(problem.local(start_s))), starts_s[0])


def open_airfield(
    scenario: Scenario, problem: Problem, seed: int, start_s: float, dispatch: Dispatch | None
) -> Airfield:
    """Return the drones at `start_s`. With `dispatch`, they have flown the survey since that hour began.

    Unless the scenario fixes its start, a moment with none on station gives way to one within the hour.
    """
    if not dispatch:
        return Airfield(scenario, problem, seed, start_s, None)
    into_hour_s = next(((start_s - a) % _HOUR_S for a, b in problem.windows if a <= start_s < b), 0)
    airfield = Airfield(scenario, problem, seed, start_s - into_hour_s - FLYING_OUT_S, dispatch)
    drones = len(airfield.aircraft)
    untroubled = Trouble.at_start(Faults(), 0, drones, np.random.default_rng(0))
    sensing_w = np.full(drones, np.mean(scenario.airframe.unit_power_w) * scenario.sensing.resource[-1])
    looks = []
    while airfield.now_s < start_s:
        if airfield.on_station.any():
            looks.append(airfield.fork())
        airfield.advance(min(_MINUTE_S, start_s - airfield.now_s), sensing_w, untroubled)
    if scenario.conditions.start or airfield.on_station.any():
        return airfield
    later = airfield.fork()
    while not looks and later.now_s < start_s + _HOUR_S:
        later.advance(_MINUTE_S, sensing_w, untroubled)
        looks += [later] * bool(later.on_station.any())
    return looks[len(looks) // 2] if looks else airfield
