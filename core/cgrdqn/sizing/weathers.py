"""The fleet that meets `min_accuracy` in a standard weather, where a site may call for several drones."""

from dataclasses import dataclass, replace
from typing import Literal

from cgrdqn.model.flight import grounding
from cgrdqn.model.settings import WEATHERS, WeatherName
from cgrdqn.protocol.flying.sorties import GapCause
from cgrdqn.sizing.fleets import Fleet, Fleets
from cgrdqn.sizing.places import Places
from cgrdqn.sizing.search import ROUNDING, smallest
from cgrdqn.sorties.crew import crew_gains
from cgrdqn.sorties.problem import Problem

Cause = GapCause | Literal["weather", "max_active", "power_cap"]


@dataclass(frozen=True)
class InWeather:
    crew: int
    """The drones that a site calls for at once."""
    fleet: Fleet | None
    share: float
    cause: Cause | None
    """Why the share wanted is not reached."""


def held_in(problem: Problem, name: WeatherName) -> Problem:
    """Return the problem with a standard weather's light and air throughout, and no wind."""
    return replace(problem, forecast=[(0, WEATHERS[name])])


def crew_in(problem: Problem) -> tuple[int, Cause | None]:
    """Return the drones that a site calls for in a held weather, and what would stop them meeting it."""
    gains = crew_gains(problem, problem.windows[0][0])
    grounded = grounding(problem.airframe, problem.forecast[0][1], problem.survey.height_m)
    return len(gains), grounded or ("weather" if sum(gains) < problem.rules.limits.min_accuracy else None)


def in_weather(problem: Problem, places: Places, wanted: float) -> InWeather:
    crew, cause = crew_in(problem)
    if cause:
        return InWeather(crew, None, 0, cause)
    # Large crews are slow to plan, and a drone more or less matters little to them.
    found = smallest(Fleets(problem, places, crew), wanted, is_rough=crew > 1)
    if found.share < wanted - ROUNDING:
        longest = max(found.plan.unwatched, key=lambda gap: gap.until - gap.since, default=None)
        cause = longest.cause if longest else "separation"
    return InWeather(crew, found.fleet, found.share, cause)
