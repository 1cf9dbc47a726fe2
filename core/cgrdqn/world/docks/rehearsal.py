"""A whole survey, simulated with its repairs but without the slot scheduler: sensors run at the top level."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from cgrdqn.errors import InputError
from cgrdqn.model.settings import WeatherName
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s, merged, outside, within
from cgrdqn.sorties.upkeep.standing import Reason
from cgrdqn.world.docks.airfield import Airfield
from cgrdqn.world.docks.dispatcher import ROUND_S, Dispatcher
from cgrdqn.world.docks.opening import FLYING_OUT_S
from cgrdqn.world.faults import Trouble
from cgrdqn.world.placement import draw_placement
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.surveying import survey_problem

_IDLE_STEP_S = 600


class Rehearsal(BaseModel):
    """What a simulated fleet flew and watched."""

    watched_share: float
    """Of the site-time asked for."""
    energy_wh: float
    sorties: list[FlownSortie]
    watched: dict[str, list[Span]]
    """For each site, the Unix times at which a drone with a working payload was there."""
    repairs: dict[Reason, int]
    """How often each reason had the plan made again."""


class Step(NamedTuple):
    span: Span
    airfield: Airfield
    """As it is at the end of the span."""
    trouble: Trouble


def rehearse(scenario: Scenario, seed: int = 0, weather: WeatherName | None = None) -> Rehearsal:
    """Return the survey as flown. `seed` lays out a grid, and draws the gusts, errors and faults."""
    problem = survey_problem(scenario, seed, weather)
    blind = defaultdict[str, list[Span]](list)
    for span, airfield, trouble in steps(scenario, problem, seed):
        for at in np.flatnonzero(~trouble.working):
            blind[airfield.aircraft[at].id].append(span)
    flown = sorted((f for each in airfield.aircraft for f in each.flown), key=lambda f: (f.launch, f.drone))
    spans: dict[str, list[Span]] = {site.id: [] for site in problem.sites}
    outages = {each.id: merged(blind[each.id]) for each in airfield.aircraft}
    for sortie in flown:
        for visit in sortie.visits:
            spans[visit.site] += outside(
                outages[sortie.drone], visit.arrive.timestamp(), visit.leave.timestamp()
            )
    watched = {site: merged(each) for site, each in spans.items()}
    asks = [
        (ask, seen)
        for own, seen in zip(Demand(problem, []).asks, watched.values(), strict=True)
        for ask in own
    ]
    given_s = sum(min(ask.seconds, sum(length_s(within(seen, *s)) for s in ask.spans)) for ask, seen in asks)
    return Rehearsal(
        watched_share=given_s / (sum(ask.seconds for ask, _ in asks) or 1),
        energy_wh=round(sum(sortie.energy_wh for sortie in flown), 3),
        sorties=flown,
        watched=watched,
        repairs=dict(airfield.dispatcher.repairs) if airfield.dispatcher else {},
    )


def steps(scenario: Scenario, problem: Problem, seed: int) -> Iterator[Step]:
    """Fly a survey until every drone is down, in short steps while it is under way and long ones between."""
    if not scenario.docks:
        raise InputError(f"{scenario.name}: it has no [[docks]] to fly from")
    airfield = Airfield(scenario, problem, seed, problem.windows[0][0] - FLYING_OUT_S, Dispatcher)
    unit_power_w = draw_placement(scenario, np.random.default_rng(seed)).unit_power_w
    sensing_w, rng = unit_power_w * scenario.sensing.resource[-1], np.random.default_rng([seed, 0, 6])
    trouble = Trouble.at_start(scenario.faults, problem.loss, len(sensing_w), rng)
    for since_s, until_s in problem.windows:
        while (now_s := airfield.now_s) < until_s or (
            until_s == problem.windows[-1][1] and _is_flying(airfield)
        ):
            idle_s = 0 if _is_flying(airfield) else since_s - FLYING_OUT_S - now_s
            seconds = min(_IDLE_STEP_S, max(ROUND_S, idle_s))
            airfield.advance(seconds, sensing_w * trouble.powered, trouble)
            yield Step((now_s, airfield.now_s), airfield, trouble)
            trouble = trouble.after(seconds, rng)


def _is_flying(airfield: Airfield) -> bool:
    return any(each.flight for each in airfield.aircraft)
