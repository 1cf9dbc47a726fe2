"""Keeping a plan true while it is flown. The service and the simulated world both call `repair`."""

import math
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import NamedTuple

from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.upkeep.conditions import basis, with_gale
from cgrdqn.sorties.upkeep.replanning import Replanning, has_near_gap
from cgrdqn.sorties.upkeep.review import Review
from cgrdqn.sorties.upkeep.standing import News, Reason, Standing

_HOUR_S = 3_600
_LARGE_FLEET = 60
_AHEAD_S, _LARGE_FLEET_AHEAD_S = 2 * _HOUR_S, _HOUR_S
"""The least watching that is planned for."""
_SHORT_STEP_S = 1_200
"""A plan is extended an hour at a time, but a large fleet's unbroken watch by this, to keep repairs quick."""
_EFFORT, _REPAIR_EFFORT = 2_000, 200
"""For a small fleet's search: when it plans new hours, and when it mends old ones."""
_LULL_S = 600


class Repair(NamedTuple):
    standing: Standing
    """The plan now in force, to be passed to the next repair. Sorties that it lacks are over or withdrawn."""
    reasons: list[Reason]
    """Why it was planned again. With none, the sorties to come and the recalls are as they were."""


def repair(problem: Problem, standing: Standing, news: News) -> Repair:
    """Return the plan to fly from now on. The same arguments give the same plan.

    `problem.forecast` should give the latest observation as the weather now.
    """
    windy_until_s = _windy_until_s(standing, news)
    if windy_until_s > standing.planned_s:
        problem = with_gale(problem, windy_until_s)
    rested_on = basis(problem, news, (standing.planned_s, standing.until_s))
    changes = [name for name, digest in standing.basis.items() if rested_on[name] != digest]
    review = Review(problem, standing, news, changes)
    reasons, gaps = review.reasons, [gap for gap in standing.gaps if gap.until.timestamp() > news.now_s]
    is_large = sum(dock.drones for dock in problem.docks) > _LARGE_FLEET
    until_s = _horizon_s(problem, news.now_s, is_large)
    if until_s > standing.until_s:
        reasons.add("horizon")
    if review.has_landing and has_near_gap(gaps, news.now_s):
        reasons.add("landed")
    reviewed = Standing(
        sorties=review.aloft + review.waiting,
        recalls=review.recalls,
        gaps=gaps,
        notes=standing.notes,
        planned_s=standing.planned_s,
        until_s=standing.until_s,
        windy_until_s=windy_until_s,
        basis=standing.basis,
        drains=review.batteries.drains,
        unreported=review.unreported,
    )
    if reasons:
        effort = 0 if is_large else _EFFORT if "horizon" in reasons else _REPAIR_EFFORT
        kept, plan = Replanning(_rest_of(problem, news.now_s), review, news, until_s, effort).best(standing)
        reviewed.sorties, reviewed.gaps = [*review.aloft, *kept, *plan.sorties], plan.unwatched
        reviewed.notes, reviewed.planned_s, reviewed.until_s = plan.notes, news.now_s, until_s
        reviewed.basis = basis(problem, news, (news.now_s, until_s))
    reviewed.sorties.sort(key=lambda sortie: (sortie.launch, sortie.drone))
    return Repair(reviewed, sorted(reasons))


def matters_since_s(problem: Problem, now_s: float) -> float:
    """Return the time from which flown sorties bear on the plan."""
    return datetime.combine(_rest_of(problem, now_s).survey.start, time(), problem.timezone).timestamp()


def _windy_until_s(standing: Standing, news: News) -> float:
    """Return until when to wait out wind that turned a drone back, since only drones feel it aloft."""
    unforeseen = {sortie.id for sortie in standing.sorties} - standing.recalls.keys()
    states = (heard.state for heard in news.drones.values())
    is_turned_back = any(state.early == "wind" and state.sortie in unforeseen for state in states)
    if is_turned_back and news.now_s >= standing.windy_until_s:
        return math.ceil(news.now_s) + _LULL_S
    return standing.windy_until_s


def _rest_of(problem: Problem, now_s: float) -> Problem:
    """Return the survey without the days that are over, unless it asks for one look in all of them."""
    survey = problem.survey
    begins_s = next(
        (since_s for since_s, until_s in problem.windows if until_s > now_s), problem.windows[-1][0]
    )
    over = 0 if survey.once_min else (problem.local(begins_s).date() - survey.start).days
    rest = {"start": survey.start + timedelta(days=over), "days": survey.days - over}
    return replace(problem, survey=survey.model_copy(update=rest))


def _horizon_s(problem: Problem, now_s: float, is_large: bool) -> float:
    """Return when the plan should end: some way into what is to come, and at a whole step of its window."""
    incidents = ((incident.since_s, incident.until_s) for incident in problem.incidents)
    coming = sorted(span for span in (*problem.windows, *incidents) if span[1] > now_s)
    if not coming:
        return problem.windows[-1][1]
    least_s = max(now_s, coming[0][0]) + (_LARGE_FLEET_AHEAD_S if is_large else _AHEAD_S)
    step_s = _SHORT_STEP_S if is_large and problem.survey.share == 1 else _HOUR_S
    return max(
        min(until_s, since_s + step_s * math.ceil((least_s - since_s) / step_s))
        for since_s, until_s in coming
        if since_s < least_s
    )
