"""Planning a survey, or the rest of one, a few hours at a time."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from cgrdqn.model.flight import wind_at
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Plan
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.dispatch.nearest import nearest_free
from cgrdqn.sorties.gaps import Gaps
from cgrdqn.sorties.problem import Problem, Progress
from cgrdqn.sorties.schedule import Schedule
from cgrdqn.sorties.search import search
from cgrdqn.sorties.sky import Sky
from cgrdqn.sorties.spans import length_s, merged, within
from cgrdqn.sorties.teams import Drafter

DEFAULT_EFFORT = 6_000
_RETIMINGS, _HASTY_RETIMINGS = 6, 2
_BLOCK_S, _LOOK_AHEAD_S = 12 * 3_600, 2 * 3_600
"""A longer watch is planned in blocks. Each looks ahead, so that its drones are not all spent at its end."""


def plan(
    problem: Problem,
    progress: Progress | None = None,
    until_s: float = math.inf,
    effort: int = DEFAULT_EFFORT,
) -> Plan:
    """Return the sorties to launch from `progress` on, for what is asked before `until_s`.

    The same arguments give the same plan. `effort` bounds the search in each block.
    """
    retimings = _RETIMINGS if effort else _HASTY_RETIMINGS
    return _planned(problem, progress or Progress(), until_s, partial(search, effort=effort), retimings)


def plain_rule(problem: Problem, progress: Progress | None = None, until_s: float = math.inf) -> Plan:
    """Return the baseline, under the same safety constraints: the nearest free drone, one site a sortie."""
    return _planned(problem, progress or Progress(), until_s, nearest_free, retimings=0)


def _planned(problem: Problem, progress: Progress, until_s: float, drafter: Drafter, retimings: int) -> Plan:
    demand = Demand(problem, progress.visits)
    asked = merged(span for asks in demand.asks for ask in asks for span in ask.spans)
    end_s = until_s if math.isinf(until_s) else math.floor(until_s)
    if not (spans := within(asked, math.ceil(progress.now_s - progress.notice_s), end_s)):
        return Plan(watched_share=1, energy_wh=0, unwatched=[], sorties=[], notes=[])
    period = spans[0][0], spans[-1][1]
    sky = Sky(problem, *period)
    schedule = Schedule(problem, progress, demand, sky)
    for block, keep_before_s in _blocks(within(spans, math.ceil(progress.now_s), end_s)):
        schedule.add_block(block, keep_before_s, drafter, retimings)
    sorties = sorted(schedule.sorties, key=lambda sortie: (sortie.launch, sortie.drone))
    gaps, share = Gaps(problem, sky, [*progress.sorties, *sorties], schedule.drafted).of(demand, period)
    return Plan(
        watched_share=share,
        energy_wh=round(sum(sortie.energy_wh for sortie in sorties), 3),
        unwatched=gaps,
        sorties=sorties,
        notes=[*problem.notes, *_notes(problem, spans)],
    )


def _blocks(spans: list[Span]) -> Iterator[tuple[Span, float]]:
    """Yield each block's period, and the time before which its launches are kept."""
    for since_s, until_s in spans:
        while until_s - since_s > _BLOCK_S + 2 * _LOOK_AHEAD_S:
            yield (since_s, since_s + _BLOCK_S + _LOOK_AHEAD_S), since_s + _BLOCK_S
            since_s += _BLOCK_S
        yield (since_s, until_s), math.inf


def _notes(problem: Problem, spans: list[Span]) -> list[str]:
    starts_s = [-math.inf, *(time_s for time_s, _ in problem.forecast[1:]), math.inf]
    steps = zip(pairwise(starts_s), problem.forecast, strict=True)
    unknown = [step for step, (_, weather) in steps if wind_at(weather, problem.survey.height_m) is None]
    if not (share := sum(length_s(within(spans, *step)) for step in unknown) / length_s(spans)):
        return []
    return [f"No wind is known for {max(share, 0.01):.0%} of the time. The plan assumes calm air then."]
