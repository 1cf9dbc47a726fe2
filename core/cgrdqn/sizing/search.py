"""The smallest fleet found whose checked share reaches the target, weather by weather."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import MAX_DRONES, WeatherName
from cgrdqn.sizing.cases import Case, Cases
from cgrdqn.sizing.check import Check, Checker
from cgrdqn.sizing.placement import Plan, Stations, modelled_by_site, plan
from cgrdqn.sizing.reach import Reach
from cgrdqn.world.placement import numbered
from cgrdqn.world.scenario import DroneEntry, Scenario

Cause = Literal["weather", "share", "too_many_drones", "max_active", "power_cap", "scheduler"]
_FIRST_ALLOWANCE = 0.025
"""For what the scheduler loses against the model, until that has been measured."""
_MOST_CHECKS = 5
_NEAR_ENOUGH = 0.02
"""A fleet that passed is kept unless more than one drone, and this share of it, might be saved."""
_ALMOST_ALWAYS = 0.995
"""The placement stops a little past this, where a spare adds next to nothing."""


@dataclass(frozen=True)
class Answer:
    weather: WeatherName
    modelled: Floats
    """For 0 drones and up."""
    checks: list[Check]
    """Of every fleet flown, in order."""
    best: Check | None
    """The smallest fleet that passed or, if none did, the one that came nearest."""
    cause: Cause | None = None
    """Why no fleet reached the target."""
    unlimited: Check | None = None
    """Where K or the cap is the cause: the largest fleet, flown without them."""
    stations: tuple[int, ...] = ()
    site_modelled: tuple[float, ...] = ()


@dataclass(frozen=True)
class Sizing:
    scenario: Scenario
    """The sites and the airframe, as they were sized."""
    target: float
    answers: list[Answer]
    fleet: Scenario | None
    """For every weather in which the target was reached."""
    fleet_check: Check | None
    """Of that whole fleet, over those weathers alike."""
    needed_in: dict[str, list[WeatherName]]


def size_fleet(
    cases: Cases, target: float, checker: Checker, on_step: Callable[[str], None] = lambda _: None
) -> Sizing:
    """`on_step` is told of each weather as it begins, and then of the whole fleet."""
    stations, owned = Stations.around(cases.scenario), Counter[int]()
    reaches, found = {case.weather: Reach(case) for case in cases.by_weather}, dict[str, Answer]()
    for name in sorted(reaches, key=lambda name: _ease(reaches[name])):
        on_step(name)
        enough = min((len(each.stations) for each in found.values() if each.stations), default=MAX_DRONES)
        found[name] = _answer(reaches[name], stations, owned, enough, target, checker)
        owned |= Counter(found[name].stations)
    answers = [found[name] for name in reaches]
    reached = [answer for answer in answers if answer.cause is None]
    if not reached:
        return Sizing(cases.scenario, target, answers, None, None, {})

    on_step("whole fleet")
    order = sorted(owned.elements())
    drones, uses = _drones(stations, order), {answer.weather: Counter(answer.stations) for answer in reached}
    needed_in = {
        drone.id: [name for name, used in uses.items() if used[station] > place - order.index(station)]
        for place, (drone, station) in enumerate(zip(drones, order, strict=True))
    }
    modelled = np.mean([modelled_by_site(reaches[name], stations, order)[-1].mean() for name in uses])
    flown = [reaches[name].case.changed(drones=drones) for name in uses]
    check = checker.check(flown, float(modelled)) if len(reached) > 1 else reached[0].best
    return Sizing(cases.scenario, target, answers, cases.fleet(drones, list(uses)), check, needed_in)


def _ease(reach: Reach) -> float:
    """The accuracy of two drones overhead."""
    missed = (1 - reach.confidence * reach.quality(0, np.zeros(1))) ** 2
    return float(1 - (missed * reach.omega).sum(axis=1).mean())


def _drones(stations: Stations, order: Iterable[int]) -> tuple[DroneEntry, ...]:
    places = stations.position[sorted(order)].tolist()
    return tuple(
        DroneEntry(id=name, lat=lat, lon=lon)
        for name, (lat, lon) in zip(numbered("d", len(places)), places, strict=True)
    )


def _answer(
    reach: Reach, stations: Stations, owned: Counter[int], enough: int, target: float, checker: Checker
) -> Answer:
    """`enough` drones did in a harder weather, so no more than that are tried first."""
    name, fleets = reach.case.weather, plan(reach, stations, owned)
    if not fleets.order or fleets.modelled[-1] < target:
        cause: Cause = "share" if fleets.modelled[-1] > _ALMOST_ALWAYS else "weather"
        cause = "too_many_drones" if len(fleets.order) == MAX_DRONES else cause
        return Answer(name, fleets.modelled, [], None, cause)

    def check(drones: int, case: Case = reach.case) -> Check:
        case = case.changed(drones=_drones(stations, fleets.order[:drones]))
        return checker.check([case], float(fleets.modelled[drones]))

    checks = list[Check]()
    while len(checks) < _MOST_CHECKS and (drones := _next_size(fleets, checks, target)):
        might_do = not checks and enough < drones and fleets.modelled[enough] >= target
        checks.append(check(enough if might_do else drones))
    if passed := [each for each in checks if each.low >= target]:
        best = min(passed, key=lambda each: each.drones)
        order = fleets.order[: best.drones]
        by_site = tuple(modelled_by_site(reach, stations, order)[-1].tolist())
        return Answer(name, fleets.modelled, checks, best, stations=tuple(order), site_modelled=by_site)

    largest, best = checks[-1], max(checks, key=lambda each: each.share)
    if largest.at_max_active or largest.at_power_cap:
        unlimited = check(largest.drones, _without_limits(reach.case, largest.drones))
        if unlimited.low >= min(target, largest.high):
            cause = "max_active" if largest.at_max_active >= largest.at_power_cap / 2 else "power_cap"
            return Answer(name, fleets.modelled, checks, best, cause, unlimited)
    return Answer(name, fleets.modelled, checks, best, "scheduler")


def _next_size(fleets: Plan, checks: list[Check], target: float) -> int | None:
    """The smallest fleet that would pass if the scheduler lost as much as in the last check."""
    allowance = checks[-1].modelled - checks[-1].low if checks else min(_FIRST_ALLOWANCE, (1 - target) / 2)
    failed = max((each.drones for each in checks if each.low < target), default=0)
    passed = min((each.drones for each in checks if each.low >= target), default=None)
    largest = len(fleets.order)
    if passed is None and len(checks) == _MOST_CHECKS - 1:
        wanted = largest  # Nothing is called out of reach before the largest fleet has been flown.
    else:
        wanted = min(largest, int(np.searchsorted(fleets.modelled, target + allowance)))
    wanted = max(wanted, failed + 1)
    return wanted if wanted < (passed - max(1, _NEAR_ENOUGH * passed) if passed else largest + 1) else None


def _without_limits(case: Case, drones: int) -> Case:
    """The cap is only just out of the way, since the reward prices power as a share of it."""
    scenario = case.scenario
    all_on_w = drones * scenario.airframe.unit_power_w[1] * scenario.sensing.resource[-1]
    limits = scenario.limits.model_copy(update={"max_active": None, "max_power_w": all_on_w})
    return case.changed(limits=limits)
