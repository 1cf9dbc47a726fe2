"""Planning a survey, or the rest of one, a few hours at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np

from cgrdqn.model.flight import wind_at
from cgrdqn.model.survey import Span
from cgrdqn.protocol.sorties import Plan, Sortie, Transit, Visit
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Demand, Wanted
from cgrdqn.sorties.drafts import HANDOVER_S, Block, Draft
from cgrdqn.sorties.gaps import Gaps
from cgrdqn.sorties.problem import Problem, Progress
from cgrdqn.sorties.search import search
from cgrdqn.sorties.sky import Sky, layers_m
from cgrdqn.sorties.spans import length_s, merged, within

DEFAULT_EFFORT = 6_000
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
    progress = progress or Progress()
    demand = Demand(problem, progress.visits)
    spans = within(
        merged(s for asks in demand.asks for ask in asks for s in ask.spans), progress.now_s, until_s
    )
    if not spans:
        return Plan(watched_share=1, energy_wh=0, unwatched=[], sorties=[], notes=[])
    planning = _Planning(problem, progress, demand, Sky(problem, spans[0][0], spans[-1][1]), effort)
    for since_s, block_until_s, keep_before_s in _blocks(spans):
        planning.plan_block(since_s, block_until_s, keep_before_s)
    sorties = sorted(planning.sorties, key=lambda sortie: (sortie.launch, sortie.drone))
    gaps, share = Gaps(problem, planning.sky, sorties).of(demand, spans[0][0], spans[-1][1])
    energy_wh = round(sum(sortie.energy_wh for sortie in sorties), 2)
    return Plan(
        watched_share=share,
        energy_wh=energy_wh,
        unwatched=gaps,
        sorties=sorties,
        notes=_notes(problem, spans),
    )


def _blocks(spans: list[Span]) -> Iterator[tuple[float, float, float]]:
    """Yield each block's start and end, and the time before which its launches are kept."""
    for since_s, until_s in spans:
        while until_s - since_s > _BLOCK_S + 2 * _LOOK_AHEAD_S:
            yield since_s, since_s + _BLOCK_S + _LOOK_AHEAD_S, since_s + _BLOCK_S
            since_s += _BLOCK_S
        yield since_s, until_s, math.inf


def _notes(problem: Problem, spans: list[Span]) -> list[str]:
    starts_s = [-math.inf, *(time_s for time_s, _ in problem.forecast[1:]), math.inf]
    steps = zip(pairwise(starts_s), problem.forecast, strict=True)
    unknown = [step for step, (_, weather) in steps if wind_at(weather, problem.survey.height_m) is None]
    if not (share := sum(length_s(within(spans, *step)) for step in unknown) / length_s(spans)):
        return []
    return [f"No wind is known for {max(share, 0.01):.0%} of the time. The plan assumes calm air then."]


class _Planning:
    """A plan as it grows, with the drones' batteries and what is still wanted."""

    def __init__(self, problem: Problem, progress: Progress, demand: Demand, sky: Sky, effort: int) -> None:
        self._problem, self._demand, self.sky, self._effort = problem, demand, sky, effort
        self._battery, self._now_s = Battery(problem), math.ceil(progress.now_s)
        self._resting = progress.out_of_service
        self._docks = [
            {name: progress.drones.get(name, self._battery.rested) for name in dock.drone_ids}
            for dock in problem.docks
        ]
        self.sorties: list[Sortie] = []

    def plan_block(self, since_s: float, until_s: float, keep_before_s: float) -> None:
        if self._problem.rules.limits.max_airborne == 0:
            return
        first = self._demand.first_drones(since_s, until_s)
        if all(need.is_unbroken for need in first.needs):
            asked = [
                (site, span)
                for site, asks in enumerate(self._demand.asks)
                for ask in asks
                for span in within(ask.spans, since_s, until_s)
                if ask.seconds >= length_s(ask.spans)
            ]
            further = self._demand.further_drones(asked, since_s, until_s)
            block = self._block(Wanted(first.needs + further.needs, first.tiers | further.tiers))
            drafts = search(block, self._effort).drafts
        else:
            drafts = self._looks(self._block(first), since_s, until_s)
        for draft in sorted(drafts, key=lambda draft: draft.launch_s):
            if draft.launch_s < keep_before_s:
                self._keep(draft)

    def _looks(self, block: Block, since_s: float, until_s: float) -> list[Draft]:
        """Plan looks with as small a part of the fleet as will do, so that the rest can join them if need be."""
        crew = self._demand.largest_crew(since_s, until_s)
        for parts in range(crew, 0, -1):
            team = [dict(list(drones.items())[::parts]) for drones in block.docks]
            found = search(replace(block, docks=team, lanes_s=block.lanes_s[::parts]), self._effort // crew)
            if found.is_complete:
                break
        busy = {draft.drone for draft in found.drafts}
        lanes = {draft.lane * parts for draft in found.drafts}
        spare_lanes_s = [free_s for lane, free_s in enumerate(block.lanes_s) if lane not in lanes]
        if block.lanes_s and not spare_lanes_s:
            return found.drafts
        looks = [
            (stop.need.station.site, (arrive_s + HANDOVER_S, stop.leave_s))
            for draft in found.drafts
            for stop, arrive_s in zip(draft.stops, draft.arrivals_s, strict=True)
        ]
        spares = [
            {name: drone for name, drone in drones.items() if name not in busy} for drones in block.docks
        ]
        further = self._demand.further_drones(looks, since_s, until_s)
        joining = replace(block, wanted=further, docks=spares, lanes_s=spare_lanes_s)
        return found.drafts + search(joining, self._effort // crew).drafts

    def _block(self, wanted: Wanted) -> Block:
        landings_s = sorted(drone.landed_s + 1 for drones in self._docks for drone in drones.values())
        cap = self._problem.rules.limits.max_airborne
        lanes_s = landings_s[-cap:] if cap and cap < len(landings_s) else []
        docks = [
            {name: d for name, d in drones.items() if name not in self._resting} for drones in self._docks
        ]
        return Block(wanted, self.sky, self._battery, self._now_s, docks, lanes_s)

    def _keep(self, draft: Draft) -> None:
        draft = _in_whole_seconds(draft)
        drones, flight = self._docks[draft.dock], (draft.launch_s, draft.land_s, draft.energy_wh)
        drones[draft.drone] = self._battery.after(drones[draft.drone], draft.pack, *flight)
        self.sorties.append(self._sortie(draft))
        self._demand.add(self.sorties[-1].visits)

    def _sortie(self, draft: Draft) -> Sortie:
        problem, battery = self._problem, self._battery

        def local(time_s: float) -> datetime:
            return datetime.fromtimestamp(time_s, problem.timezone)

        paths = [
            np.round(self.sky.chart.to_degrees(hop.points), 7).tolist()
            for hop in (*(stop.hop for stop in draft.stops), draft.home)
        ]
        needed_wh = min(battery.full_wh, battery.needed_wh(draft.energy_wh))
        return Sortie(
            drone=draft.drone,
            dock=problem.docks[draft.dock].id,
            launch=local(draft.launch_s),
            land=local(draft.land_s),
            visits=[
                Visit(
                    site=problem.sites[stop.need.station.site].id,
                    arrive=local(arrive_s),
                    leave=local(stop.leave_s),
                    station=stop.need.station.number,
                )
                for stop, arrive_s in zip(draft.stops, draft.arrivals_s, strict=True)
            ],
            path=[paths[0][0], *(point for path in paths for point in path[1:])],
            energy_wh=round(draft.energy_wh, 2),
            transits=[Transit(path=path, height_m=layers_m(problem.survey.height_m)[0]) for path in paths],
            height_m=problem.survey.height_m,
            launch_pct=math.floor(1000 * needed_wh / battery.capacity_wh) / 10,
            pack=draft.pack,
        )


def _in_whole_seconds(draft: Draft) -> Draft:
    """Round times down. Hops and turnarounds are whole seconds, so whatever was in order stays so."""
    stops = tuple(stop._replace(leave_s=math.floor(stop.leave_s + 1e-3)) for stop in draft.stops)
    return draft._replace(launch_s=math.floor(draft.launch_s + 1e-3), stops=stops)
