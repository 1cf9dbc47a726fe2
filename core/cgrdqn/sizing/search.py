"""The search for a small fleet: bisect on one day from the closed form, trim, and confirm on every day."""

import math
from collections import Counter
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from cgrdqn.model.flight import CALM, grounding, wind_at
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.protocol.flying.sorties import Plan
from cgrdqn.sizing.fleets import Fleet, Fleets, Trial
from cgrdqn.sorties.planner import DEFAULT_EFFORT
from cgrdqn.sorties.problem import Problem

ROUNDING = 0.0005
"""A share this far short of another is shown as the same, and counts as it."""
_PLATEAU = 0.005
"""Where the share wanted is out of reach, no drones are added for this last part of what can be had."""
_TRIMMING_EFFORT = 2_000
_MOST_FAILED_TRIMS = 4
_MOST_GROWTHS = 6
_LEAST_GROWTH = 0.02
"""Of the fleet. It doubles each time."""
_MOST_WINDOWS = 14
_ROUGHLY = 0.02
_STEP_S = 900


class Goal(NamedTuple):
    share: float
    sites: set[str]
    """Those that can be watched. A fleet that leaves one out does not pass, whatever its mean."""

    @classmethod
    def of(cls, wanted: float, ample: Trial) -> "Goal":
        is_in_reach = ample.share >= wanted - ROUNDING
        return cls(wanted - ROUNDING if is_in_reach else ample.share * (1 - _PLATEAU), ample.sites)

    def is_met(self, trial: Trial) -> bool:
        return trial.share >= self.share and trial.sites >= self.sites


def hardest_day(problem: Problem) -> Problem:
    """Return the survey cut to the day with most time to fly, and of those the windiest."""
    if problem.survey.once_min:  # Its visits may fall on any day.
        return problem

    def on(day: date) -> Problem:
        return replace(problem, survey=problem.survey.model_copy(update={"start": day, "days": 1}))

    def hardness(day: Problem) -> tuple[int, float]:
        height_m = day.survey.height_m
        air = (day.weather_at(at) for a, b in day.windows for at in range(int(a), int(b), _STEP_S))
        flyable = [each for each in air if not grounding(day.airframe, each, height_m)]
        return len(flyable), sum((wind_at(each, height_m) or CALM).mean_m_s for each in flyable)

    return max(map(on, problem.survey.dates), key=hardness)


def without_crews(problem: Problem) -> Problem:
    """Return the problem with no site calling for a second drone. Those blur a plan made at low effort."""
    limits = problem.rules.limits.model_copy(update={"min_accuracy": 0})
    return replace(problem, rules=problem.rules.model_copy(update={"limits": limits}))


def smallest(fleets: Fleets, wanted: float, is_rough: bool = False) -> Trial:
    """Return the trial of the smallest fleet found that gives a share, or else nearly all that any can."""
    best = fleets.ample()
    goal, too_few = Goal.of(wanted, best), 0
    drones = math.ceil(goal.share * fleets.closed_form)
    while sum(best.fleet) - too_few > max(1, _ROUGHLY * too_few * is_rough):
        drones = drones if too_few < drones < sum(best.fleet) else (too_few + sum(best.fleet)) // 2
        if goal.is_met(trial := fleets.tried(fleets.of(drones), 0)):
            best = trial
        else:
            too_few = drones
    return best if is_rough else _trimmed(fleets, best, goal)


def full_effort(problem: Problem) -> int:
    """Return the planner's usual effort, or less for a survey of many windows."""
    return min(DEFAULT_EFFORT, DEFAULT_EFFORT * _MOST_WINDOWS // len(problem.windows))


def confirmed(fleets: Fleets, fleet: Fleet, goal: Goal) -> Trial:
    """Return a fleet's trial at full effort, with drones added where it falls short."""
    effort = full_effort(fleets.problem)
    best = trial = fleets.tried(fleet, effort)
    for growth in range(_MOST_GROWTHS):
        if goal.is_met(trial) or not (short := _short_places(fleets, trial.plan)):
            break
        more = math.ceil(max(goal.share - trial.share, _LEAST_GROWTH * 2**growth) * sum(trial.fleet))
        added = Counter(short[at % len(short)] for at in range(min(more, MAX_DRONES - sum(trial.fleet))))
        trial = fleets.tried(tuple(n + added[at] for at, n in enumerate(trial.fleet)), effort)
        if goal.is_met(trial) or trial.share > best.share + ROUNDING:
            best = trial
    return best


def _trimmed(fleets: Fleets, best: Trial, goal: Goal) -> Trial:
    """Take drones away one at a time, from the place that has most to spare."""
    loads, tight = fleets.places.loads, set[int]()
    while len(tight) < _MOST_FAILED_TRIMS and sum(best.fleet) > 1:
        spare = {at: (n - 1) / loads[at] for at, n in enumerate(best.fleet) if n and at not in tight}
        if not spare:
            break
        place = max(spare, key=spare.__getitem__)
        trial = fleets.tried(tuple(n - (at == place) for at, n in enumerate(best.fleet)), _TRIMMING_EFFORT)
        if goal.is_met(trial):
            best = trial
        else:
            tight.add(place)
    return best


def _short_places(fleets: Fleets, planned: Plan) -> list[int]:
    """Return the places whose sites have gaps that more drones could close, the worst first."""
    missing_s, home = Counter[int](), fleets.places.home
    for gap in planned.unwatched:
        if gap.site in home and gap.cause in ("too_few_drones", "separation", "out_of_range"):
            missing_s[home[gap.site]] += math.ceil((gap.until - gap.since).total_seconds())
    return [place for place, _ in missing_s.most_common()]
