"""A plan as it grows block by block, with the drones' batteries and what is still wanted."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import chain

from cgrdqn.model.flight import CALM
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Demand, Need, Wanted
from cgrdqn.sorties.drafts import Block, Draft, RoundTrip
from cgrdqn.sorties.filing import filed
from cgrdqn.sorties.problem import DroneStatus, Problem, Progress
from cgrdqn.sorties.separation.clearance import Controller
from cgrdqn.sorties.separation.rounds import separate
from cgrdqn.sorties.separation.settled import passages
from cgrdqn.sorties.separation.spots import Spots
from cgrdqn.sorties.sky import Sky
from cgrdqn.sorties.spans import length_s, merged, within
from cgrdqn.sorties.teams import Drafter, draft_teams, looks


class Schedule:
    def __init__(self, problem: Problem, progress: Progress, demand: Demand, sky: Sky) -> None:
        self._problem, self._progress, self._demand, self._sky = problem, progress, demand, sky
        self._battery, self._spots = Battery(problem), Spots(sky.chart.places, len(problem.docks))
        self._drones = self._statuses()
        self._settled = list(progress.sorties)
        self.sorties: list[Sortie] = []
        self.drafted: defaultdict[int, list[Span]] = defaultdict(list)
        """For each site, the times at which nothing was missing before drones were kept apart."""

    def add_block(self, period: Span, keep_before_s: float, drafter: Drafter, retimings: int) -> None:
        """Plan a period, and keep the sorties that launch before `keep_before_s`."""
        problem, chart, demand = self._problem, self._sky.chart, self._demand
        if problem.rules.limits.max_airborne == 0:
            return
        block, timed = draft_teams(self._block(demand.first_drones(*period)), demand, period, drafter)
        over_s = period[0] - 2 * self._sky.longest_flight_s
        self._settled = [sortie for sortie in self._settled if sortie.land.timestamp() > over_s]
        settled = [
            list(passages(s, chart.to_metres, s.id in self._progress.cut_short)) for s in self._settled
        ]
        controller = partial(Controller, problem, self._spots, settled)
        cleared, untrimmed = separate(block, timed.drafts, controller, retimings)
        in_full = ((site, period) for site in _met(block, timed.drafts))
        for site, span in chain(in_full, *map(looks, untrimmed)):
            self.drafted[site].append((span[0], math.floor(span[1] + 1e-3)))
        for each in sorted(cleared, key=lambda each: each.draft.launch_s):
            if (draft := each.draft).launch_s < keep_before_s:
                flight = draft.pack, draft.launch_s, draft.land_s, draft.energy_wh
                self._drones[draft.drone] = self._battery.after(self._drones[draft.drone], *flight)
                self.sorties.append(sortie := filed(each, problem, chart, self._battery))
                self._settled.append(sortie)
                demand.add(sortie.visits)

    def _statuses(self) -> dict[str, DroneStatus]:
        """Return each drone's status. One that is not given is worked out from its settled sorties."""
        given, battery = self._progress.drones, self._battery
        drones = {name: given.get(name, battery.rested) for d in self._problem.docks for name in d.drone_ids}
        for sortie in sorted(self._progress.sorties, key=lambda sortie: sortie.launch.timestamp()):
            if sortie.drone in drones and sortie.drone not in given:
                flight = sortie.pack, sortie.launch.timestamp(), sortie.land.timestamp(), sortie.energy_wh
                drones[sortie.drone] = battery.after(drones[sortie.drone], *flight)
        return drones

    def _block(self, wanted: Wanted) -> Block:
        problem, resting = self._problem, self._progress.out_of_service
        landings_s = sorted(drone.landed_s + 1 for drone in self._drones.values())
        cap = problem.rules.limits.max_airborne
        lanes_s = landings_s[-cap:] if cap and cap < len(landings_s) else []
        docks = [
            {name: self._drones[name] for name in d.drone_ids if name not in resting} for d in problem.docks
        ]
        block = Block(wanted, self._sky, self._battery, math.ceil(self._progress.now_s), docks, lanes_s)
        # A site that is out of range must not make the others' plan look unfinished.
        needs = [need for need in wanted.needs if self._is_in_range(block, need)]
        return replace(block, wanted=Wanted(needs, wanted.tiers))

    def _is_in_range(self, block: Block, need: Need) -> bool:
        hops, usable_wh = (
            self._sky.hops(frozenset([CALM]), frozenset()),
            self._battery.usable_wh(self._battery.full_wh),
        )
        trips = (
            RoundTrip.of(hops, dock, block.place(need)) for dock in block.nearest_docks[need.station.site]
        )
        return any(trip and trip.stay_s(usable_wh) >= 1 for trip in trips)


def _met(block: Block, drafts: list[Draft]) -> set[int]:
    """Return the sites whose needs the drafts meet in full."""
    watched = defaultdict(list)
    for site, span in chain.from_iterable(map(looks, drafts)):
        watched[site].append(span)
    short = {
        need.station.site
        for need in block.wanted.needs
        if length_s(merged(within(watched[need.station.site], need.since_s, need.until_s)))
        < need.seconds - 0.01
    }
    return {need.station.site for need in block.wanted.needs} - short
