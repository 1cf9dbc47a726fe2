"""Sizing a survey from end to end: the places, the fleet, and what smaller ones and the user's own give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cgrdqn.model.settings import WEATHERS, WeatherName
from cgrdqn.model.survey import Dock
from cgrdqn.protocol.fleets import WEATHER_STALE_S
from cgrdqn.sizing.figures import Figures, figures_of, planned_figures
from cgrdqn.sizing.fleets import Fleet, Fleets, Trial
from cgrdqn.sizing.lost_hours import LostHours, lost_hours
from cgrdqn.sizing.places import Places, choose_places
from cgrdqn.sizing.pool import Start, when_asked
from cgrdqn.sizing.search import ROUNDING, Goal, confirmed, full_effort, hardest_day, smallest, without_crews
from cgrdqn.sizing.weathers import Cause, InWeather, crew_in, held_in, in_weather
from cgrdqn.sorties.crew import crew_gains
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import within
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.surveying import survey_problem
from cgrdqn.world.weather_replay import WeatherReplay

_CURVE = (0.1, 0.25, 0.4, 0.6, 0.8)
"""The smaller fleets that are shown, as shares of the one that is needed."""
_STEP_S = 1_800


@dataclass(frozen=True)
class Request:
    share: float = 1
    """Of the site-time that the survey asks for."""
    near_m: float = 1_000
    drones: int | None = None
    """A fleet of this size is placed, and written in place of the one that is needed."""
    weathers: Sequence[WeatherName] = ()
    """Those in which the fleet must also have the crews to meet `min_accuracy`."""


@dataclass(frozen=True)
class Sizing:
    scenario: Scenario
    request: Request
    problem: Problem
    places: Places
    lost: LostHours | None
    has_forecast: bool
    """Whether a weather record covers any of the survey's dates."""
    needed: Figures | None = None
    """None if nothing can be flown."""
    cause: Cause | None = None
    """Why the share is out of reach."""
    given: Figures | None = None
    """The request's number of drones, or else the scenario's own docks."""
    smaller: Sequence[Figures] = ()
    by_weather: Sequence[tuple[WeatherName, InWeather]] = ()

    @property
    def written(self) -> Figures | None:
        return self.given if self.request.drones else self.needed

    @property
    def fleet(self) -> Scenario | None:
        weather = {} if self.has_forecast else {"weather": None}
        docks = tuple(self.written.docks) if self.written else ()
        return self.scenario.model_copy(update={"docks": docks} | weather) if docks else None

    @property
    def curve(self) -> list[Figures]:
        return sorted(filter(None, [*self.smaller, self.given, self.needed]), key=lambda each: each.drones)

    @property
    def poor_light_share(self) -> float:
        """The share of the survey's hours in which a site calls for more than one drone."""
        times_s = [at for a, b in self.problem.windows for at in range(int(a), int(b), _STEP_S)]
        return sum(len(crew_gains(self.problem, at)) > 1 for at in times_s) / len(times_s)


def size_fleet(
    scenario: Scenario,
    request: Request,
    start: Start = when_asked,
    on_step: Callable[[str], None] = lambda _: None,
) -> Sizing:
    """Return the sizing of a scenario from `posed`. It depends on nothing else."""
    on_step("placing docks")
    problem, lost, has_forecast = _problem(scenario)
    places = choose_places(problem, request.near_m)
    sizing = Sizing(scenario, request, problem, places, lost, has_forecast)
    if not places.docks:
        return replace(sizing, cause=next(iter(places.unflyable.values())))
    whole, day = Fleets(problem, places), hardest_day(problem)

    def figures(docks: Sequence[Dock], effort: int) -> Callable[[], Figures]:
        return start(partial(planned_figures, replace(problem, docks=docks), scenario.sites, effort))

    own = whole.docks(whole.of(request.drones)) if request.drones else scenario.docks
    given = figures(own, full_effort(problem)) if own else lambda: None
    held = {name: held_in(day, name) for name in WEATHERS if name in scenario.conditions.weather}
    alike = {crew_in(each): each for each in held.values()}
    crews = {key: start(partial(in_weather, each, places, request.share)) for key, each in alike.items()}

    on_step("searching on one day")
    ample = Fleets(without_crews(problem), places).ample()
    if not ample.plan.sorties:
        return replace(sizing, cause=ample.plan.unwatched[0].cause, given=given())
    floors = [crews[crew_in(held[name])]().fleet for name in request.weathers]
    fleet = _at_least(_for_one_day(day, places, request.share, ample), *filter(None, floors))
    on_step("confirming on the whole survey")
    found = confirmed(whole, fleet, goal := Goal.of(request.share, ample))
    sizes = sorted(
        {math.ceil(part * sum(found.fleet)) for part in _CURVE} - {sum(found.fleet), request.drones}
    )
    smaller = [figures(whole.docks(whole.of(drones)), 0) for drones in filter(None, sizes)]
    needed = figures_of(replace(problem, docks=whole.docks(found.fleet)), scenario.sites, found.plan)
    on_step("planning other fleets")
    others = [each() for each in smaller]
    if not request.weathers:
        # The search is no proof, so a fleet that it did not try may do better.
        enough = (each for each in (given(), *others) if each and _passes(each, goal))
        needed = min([needed, *enough], key=lambda each: each.drones)
    on_step("sizing for poor light and air")
    return replace(
        sizing,
        needed=needed,
        cause=_cause(scenario, needed, request.share),
        given=given(),
        smaller=[each for each in others if each.drones < needed.drones],
        by_weather=[(name, crews[crew_in(each)]()) for name, each in held.items()],
    )


def _problem(scenario: Scenario) -> tuple[Problem, LostHours | None, bool]:
    """Return the problem, the hours lost to the weather record, and whether it serves as the forecast."""
    problem = survey_problem(scenario)
    if not scenario.weather:
        return problem, None, False
    record = WeatherReplay(scenario.weather, scenario.sites[0].lat, scenario.sites[0].lon).record
    covers = bool(within(problem.windows, record.time_s[0], record.time_s[-1] + WEATHER_STALE_S))
    if not covers:
        # One observation of another date, held for the whole survey, would say nothing of it.
        problem = survey_problem(scenario.model_copy(update={"weather": None}))
        unused = (
            "The weather record is of other dates, so it gives only the hours lost, and fleet.toml omits it."
        )
        problem = replace(problem, notes=[*problem.notes, unused])
    return problem, lost_hours(problem, record), covers


def _for_one_day(day: Problem, places: Places, wanted: float, whole_ample: Trial) -> Fleet:
    """Return the fleet that gets as much of what the day allows as is wanted of what the survey allows."""
    alone, is_in_reach = Fleets(without_crews(day), places), whole_ample.share >= wanted - ROUNDING
    wanted = alone.ample().share * wanted / whole_ample.share if is_in_reach else math.inf
    fleet = smallest(alone, wanted).fleet
    if Demand(day, ()).largest_crew(day.windows[0][0], day.windows[-1][1]) == 1:
        return fleet
    # Spares that join a site in poor light are not there to relieve, which is quicker to find on one day.
    return confirmed(Fleets(day, places), fleet, Goal.of(wanted, alone.ample())).fleet


def _at_least(*fleets: Fleet) -> Fleet:
    return tuple(map(max, zip(*fleets, strict=True)))


def _passes(figures: Figures, goal: Goal) -> bool:
    return figures.share >= goal.share and all(figures.site_shares[site] for site in goal.sites)


def _cause(scenario: Scenario, needed: Figures, wanted: float) -> Cause | None:
    """Return what keeps the share out of reach: the plan's main gap, or a limit on the sensors."""
    limits, sites = scenario.limits, len(scenario.sites)
    at_once, top = min(needed.most_at_once, sites), scenario.sensing.resource[-1]
    if needed.share < wanted - ROUNDING:
        causes = [cause for cause in needed.unwatched_h if cause != "too_few_drones"]
        return next(iter(causes), "too_few_drones")
    if limits.max_active is not None and limits.max_active < wanted * at_once:
        return "max_active"
    sensing_w = wanted * at_once * top * sum(scenario.airframe.unit_power_w) / 2
    return "power_cap" if limits.max_power_w is not None and limits.max_power_w < sensing_w else None
