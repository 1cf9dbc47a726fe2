"""Planning round the sorties that are kept, and keeping as many as costs no watching."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Gap, Plan, Sortie
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.problem import Problem, Progress
from cgrdqn.sorties.upkeep.review import Review
from cgrdqn.sorties.upkeep.standing import News, Standing

_CHARGING_SHARE, _GAUGE_PCT = 0.9, 1
"""Sorties count on less than the dock's rating, or a slow last few percent would make each relief late."""
_NEAR_S = 900
_FADING_S = 1_800
"""A gap further off counts for less, as there will be other chances to fill it."""
_INCIDENT_WORTH, _FURTHER_DRONE_WORTH = 100, 0.3
_LEAST_GAIN_S, _LEAST_GAIN_SHARE = 2, 0.03
"""Sorties that still hold are withdrawn only for a gain over both."""


class Option(NamedTuple):
    kept: list[Sortie]
    plan: Plan


def has_near_gap(gaps: Sequence[Gap], now_s: float) -> bool:
    return any(_is_avoidable(gap) and gap.since.timestamp() < now_s + _NEAR_S for gap in gaps)


def _is_avoidable(gap: Gap) -> bool:
    return gap.cause in ("too_few_drones", "max_airborne", "separation")


class Replanning:
    def __init__(self, problem: Problem, review: Review, news: News, until_s: float, effort: int) -> None:
        self._review, self._news, self._until_s, self._effort = review, news, until_s, effort
        airframe = problem.airframe
        wary = {
            "charge_w": _CHARGING_SHARE * airframe.charge_w,
            "full_pct": airframe.full_pct - _GAUGE_PCT,
            "hover_power_w": review.batteries.usual_excess * airframe.hover_power_w,
        }
        self._problem = replace(problem, airframe=airframe.model_copy(update=wary))

    def best(self, standing: Standing) -> Option:
        """Return the plan that keeps the sorties which still hold, unless one made afresh watches more."""
        review, due_s = self._review, self._news.now_s + self._news.notice_s
        due = [sortie for sortie in review.waiting if sortie.launch.timestamp() <= due_s]
        later = [sortie for sortie in review.waiting if sortie.launch.timestamp() > due_s]
        was_cut_off = self._until_s > standing.until_s and any(
            since_s < standing.until_s < until_s for since_s, until_s in self._problem.windows
        )
        last_s = standing.until_s if was_cut_off and self._problem.survey.share == 1 else math.inf
        sound = [
            sortie
            for sortie in later
            if all(v.site not in review.troubled and v.leave.timestamp() < last_s for v in sortie.visits)
        ]
        gentle = self._keeping(due + sound)
        has_crews = any(visit.station for sortie in (*later, *gentle.plan.sorties) for visit in sortie.visits)
        if not sound or not (has_crews or any(map(_is_avoidable, gentle.plan.unwatched))):
            return gentle
        fresh, loss_s = self._keeping(due), self._loss_s(gentle)
        is_better = loss_s - self._loss_s(fresh) > max(_LEAST_GAIN_S, _LEAST_GAIN_SHARE * abs(loss_s))
        return fresh if is_better else gentle

    def _keeping(self, kept: list[Sortie]) -> Option:
        review, news = self._review, self._news
        drones = {drone for dock in self._problem.docks for drone in dock.drone_ids}
        statuses = {drone: review.status(drone) for drone in drones if drone in news.drones}
        for sortie in kept:
            flight = sortie.launch.timestamp(), sortie.land.timestamp()
            statuses[sortie.drone] = review.batteries.after(
                sortie.drone, statuses[sortie.drone], sortie.pack, flight
            )
        aloft = [review.expected(sortie) for sortie in review.aloft]
        # A silent drone may not have heard its recall, so its whole sortie keeps its airspace too.
        silent = [s for s in review.aloft if news.is_silent(s.drone) and s not in aloft]
        lists = [
            *(s.visits for s in news.flown),
            *(s.visits for s in aloft + kept),
            *review.unreported.values(),
        ]
        progress = Progress(
            now_s=news.now_s + news.notice_s,
            drones=statuses,
            out_of_service=frozenset(drone for drone in drones if not news.may_launch(drone)),
            visits=[visit for visits in lists for visit in visits],
            sorties=[*aloft, *silent, *kept],
            cut_short=review.recalls,
            notice_s=news.notice_s,
        )
        return Option(kept, plan(self._problem, progress, self._until_s, self._effort))

    def _loss_s(self, option: Option) -> float:
        """Return the seconds unwatched, less a credit for further drones, with the nearest counting most."""
        incidents = self._problem.incidents
        loss_s = 0.0
        for gap in option.plan.unwatched:
            since_s, until_s = gap.since.timestamp(), gap.until.timestamp()
            is_urgent = any(
                i.site == gap.site and i.since_s < until_s and since_s < i.until_s for i in incidents
            )
            loss_s += self._faded_s([(since_s, until_s)]) * (_INCIDENT_WORTH if is_urgent else 1)
        visits = (visit for sortie in (*option.kept, *option.plan.sorties) for visit in sortie.visits)
        further = [(visit.arrive.timestamp(), visit.leave.timestamp()) for visit in visits if visit.station]
        return loss_s - _FURTHER_DRONE_WORTH * self._faded_s(further)

    def _faded_s(self, spans: Sequence[Span]) -> float:
        """Return the spans' length, discounted hyperbolically."""
        from_s = self._news.now_s - _FADING_S
        return _FADING_S * sum(math.log((b - from_s) / (a - from_s)) for a, b in spans)
