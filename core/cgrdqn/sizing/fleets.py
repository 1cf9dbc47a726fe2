"""Fleets at chosen places, and the share of a survey that the planner gets from each."""

import heapq
import math
from dataclasses import dataclass, replace
from functools import cache

from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.model.survey import Dock
from cgrdqn.protocol.flying.sorties import Plan
from cgrdqn.sizing.places import Places
from cgrdqn.sorties.demand import Demand, Station
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s, merged, outside

Fleet = tuple[int, ...]
"""The drones at each place."""
_AMPLE = 1.5
_WORTH_DOUBLING = 0.005


@dataclass(frozen=True)
class Trial:
    fleet: Fleet
    plan: Plan
    share: float
    """Of the site-time asked for, with the whole crew there."""

    @property
    def sites(self) -> set[str]:
        return {visit.site for sortie in self.plan.sorties for visit in sortie.visits}


class Fleets:
    def __init__(self, problem: Problem, places: Places, crew: int = 1) -> None:
        """A site counts as watched while `crew` drones are there."""
        self.problem, self.places, self._crew = problem, places, crew
        self.closed_form = crew * sum(places.loads)
        self.tried = cache(self._try)

    def of(self, drones: int) -> Fleet:
        """Return so many drones, shared by Adams's method, which rounds each place's load up."""
        loads, fleet = self.places.loads, [0] * len(self.places.loads)
        claims = [(-math.inf, place) for place in range(len(loads))]
        for _ in range(drones):
            fleet[place := claims[0][1]] += 1
            heapq.heapreplace(claims, (-loads[place] / fleet[place], place))
        return tuple(fleet)

    def docks(self, fleet: Fleet) -> tuple[Dock, ...]:
        filled = zip(self.places.docks, fleet, strict=True)
        return tuple(dock.model_copy(update={"drones": drones}) for dock, drones in filled if drones)

    def ample(self) -> Trial:
        """Return the trial of a fleet so large that more drones would add nothing."""
        drones = min(MAX_DRONES, math.ceil(_AMPLE * self.closed_form) + self._crew * len(self.places.loads))
        best = self.tried(self.of(drones), 0)
        while drones < MAX_DRONES and any(gap.cause == "too_few_drones" for gap in best.plan.unwatched):
            larger = self.tried(self.of(drones := min(MAX_DRONES, 2 * drones)), 0)
            if larger.share < best.share + _WORTH_DOUBLING:
                break
            best = larger
        return best

    def _try(self, fleet: Fleet, effort: int) -> Trial:
        planned = plan(replace(self.problem, docks=self.docks(fleet)), effort=effort)
        return Trial(fleet, planned, crewed_share(self.problem, planned, self._crew))


def crewed_share(problem: Problem, planned: Plan, crew: int) -> float:
    """Return the share of the site-time asked for in which `crew` drones are at the site."""
    if crew == 1:
        return planned.watched_share
    demand = Demand(problem, (visit for sortie in planned.sorties for visit in sortie.visits))
    asked_s = crewed_s = 0.0
    for site, asks in enumerate(demand.asks):
        stations = [demand.watched[Station(site, number)] for number in range(crew)]
        for ask in asks:
            short = merged(part for each in stations for span in ask.spans for part in outside(each, *span))
            asked_s += ask.seconds
            crewed_s += min(ask.seconds, length_s(ask.spans) - length_s(short))
    return crewed_s / asked_s if asked_s else 1
