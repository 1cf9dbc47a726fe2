"""The times of drafted sorties, as a linear program.

The drafts fix who flies where, and in what order. The program then moves every launch and departure at once,
which staggers reliefs, closes gaps and settles how long each battery charges.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from cgrdqn.sorties.demand import LOOK_S, Need, Station
from cgrdqn.sorties.drafts import HANDOVER_S, Block, Draft
from cgrdqn.sorties.timing.linear import LinearProgram

_FLIGHT_COST = 0.002
"""A second of flight, against the least valued second of watching. So energy only decides between equals."""
_MOVING_COST, _STAGGER_COST = 0.01, 0.3
"""Against a second of flight."""
_STAGGER_S, _LEAST_STAY_S = 80, 3
_Time = tuple[list[tuple[int, float]], float]
"""A sum of variables and a constant."""


class Moment(NamedTuple):
    """When a draft sets off on one of its hops: 0 is its launch, and k its leaving its k-th stop."""

    draft: int
    hop: int


class Spacing(NamedTuple):
    """The least time between two moments. None stands for Unix time 0, so it sets a bound on the other."""

    earlier: Moment | None
    later: Moment | None
    seconds: float


class Timed(NamedTuple):
    drafts: list[Draft]
    """In the order given."""
    worth: float
    is_complete: bool


class Timetable:
    def __init__(self, block: Block, drafts: Sequence[Draft], may_linger: bool = False) -> None:
        """With `may_linger`, a drone may stay on after a need has ended, to wait for its turn."""
        self._may_linger = may_linger
        self._block, self._drafts, self._program = block, drafts, LinearProgram()
        self._zero_s = min(need.since_s for need in block.wanted.needs)
        tiers = block.wanted.tiers.values()
        self._cost = _FLIGHT_COST * min(tier.worth for each in tiers for tier in each)
        self._times = [self._add_times(draft) for draft in drafts]
        self._add_batteries()
        self._add_turns([draft.drone for draft in drafts], block.battery.turnaround_s)
        if block.lanes_s:
            self._add_turns([draft.lane for draft in drafts], 1)
        self._given = self._add_watching()

    def prefer(self, spacing: Spacing, cost: float) -> None:
        """Add a spacing that may be missed, at a cost for each second."""
        terms, bound = [(self._program.variable(worth=-cost), -1.0)], -spacing.seconds
        for moment, sign in ((spacing.earlier, 1), (spacing.later, -1)):
            if moment is not None:
                terms.append((self._times[moment.draft][moment.hop], sign))
                bound -= sign * self._zero_s
        self._program.at_most(terms, bound)

    def hold_still(self) -> None:
        for draft, times in zip(self._drafts, self._times, strict=True):
            for time, at_s in zip(times, draft.departures_s, strict=True):
                moved = self._program.variable(worth=-_MOVING_COST * self._cost)
                for sign in (1, -1):
                    self._program.at_most([(time, sign), (moved, -1)], sign * (at_s - self._zero_s))

    def stagger_reliefs(self) -> None:
        reliefs = defaultdict(list)
        for at, draft in enumerate(self._drafts):
            last = draft.stops[-1]
            if last.need.is_unbroken and last.leave_s < last.need.until_s - 1:
                reliefs[draft.dock].append((round(last.leave_s), last.need.station, Moment(at, -1)))
        for chain in reliefs.values():
            apart_s = min(_STAGGER_S, (max(chain)[0] - self._zero_s) / len(chain) / 2)
            for (*_, earlier), (*_, later) in pairwise(sorted(chain)):
                for share in (0.5, 1):  # In two steps, so that little slack is shared out evenly.
                    self.prefer(Spacing(earlier, later, share * apart_s), _STAGGER_COST * self._cost / 2)

    def solve(self) -> Timed | None:
        if not (solved := self._program.maximise()):
            return None
        values, worth = solved
        times_s = (self._zero_s + values).tolist()
        drafts = [
            d.departing([times_s[at] for at in ts]) for d, ts in zip(self._drafts, self._times, strict=True)
        ]
        missing_s = sum(need.seconds for need in self._block.wanted.needs) - values[self._given].sum()
        return Timed(drafts, worth - self._cost * sum(d.home.seconds for d in drafts), bool(missing_s < 0.01))

    def _add_times(self, draft: Draft) -> list[int]:
        block, program, zero_s = self._block, self._program, self._zero_s
        earliest_s = max(
            block.now_s,
            draft.opening.since_s,
            block.docks[draft.dock][draft.drone].landed_s + block.battery.turnaround_s,
            block.lanes_s[draft.lane] if block.lanes_s else 0,
        )
        times = [program.variable(earliest_s - zero_s, worth=self._cost)]
        for stop, arrive_s in zip(draft.stops, draft.arrivals_s, strict=True):
            latest_s = min(
                math.inf if self._may_linger else stop.need.until_s,
                draft.opening.until_s - draft.home.seconds,
            )
            worth = -self._cost * (stop is draft.stops[-1])
            is_whole = stop.need.is_one_look and stop.leave_s - arrive_s >= stop.need.seconds
            least_s = min(stop.need.seconds + HANDOVER_S if is_whole else LOOK_S / 2, stop.leave_s - arrive_s)
            earliest_s = stop.need.since_s + (
                min(stop.need.seconds, stop.leave_s - stop.need.since_s) * is_whole
            )
            times.append(program.variable(earliest_s - zero_s, latest_s - zero_s, worth))
            program.at_most(
                [(times[-2], 1), (times[-1], -1)], -stop.hop.seconds - max(least_s, _LEAST_STAY_S)
            )
        return times

    def _chains(self, resources: Sequence[Hashable]) -> Iterable[list[int]]:
        """Return the drafts that use each resource, in order of launch."""
        chains = defaultdict(list)
        for at in sorted(range(len(resources)), key=lambda at: self._drafts[at].launch_s):
            chains[resources[at]].append(at)
        return chains.values()

    def _add_turns(self, resources: Sequence[Hashable], between_s: float) -> None:
        for chain in self._chains(resources):
            for before, after in pairwise(chain):
                apart_s = self._drafts[before].home.seconds + between_s
                self._program.at_most([(self._times[before][-1], 1), (self._times[after][0], -1)], -apart_s)

    def _add_batteries(self) -> None:
        battery, program = self._block.battery, self._program
        rate = battery.charge_wh_s
        for chain in self._chains([(draft.drone, draft.pack) for draft in self._drafts]):
            first = self._drafts[chain[0]]
            pack = self._block.docks[first.dock][first.drone].packs[first.pack]
            # The charge at a launch is at most `carried` + `constant` + rate x its time.
            carried: list[tuple[int, float]] = []
            constant = pack.charge_wh - rate * (pack.back_s + battery.turnaround_s - self._zero_s)
            for at in chain:
                draft, launch, last = self._drafts[at], self._times[at][0], self._times[at][-1]
                charge, drain = (
                    program.variable(battery.launch_wh, battery.full_wh),
                    draft.opening.hops.station_wh_s,
                )
                program.at_most([(charge, 1), (launch, -rate), *((v, -c) for v, c in carried)], constant)
                fixed_wh = draft.energy_wh - drain * (draft.stops[-1].leave_s - draft.launch_s)
                flown = [(last, battery.margin * drain), (launch, -battery.margin * drain)]
                program.at_most([*flown, (charge, -1)], -battery.reserve_wh - battery.margin * fixed_wh)
                carried = [(charge, 1), (launch, drain), (last, -drain - rate)]
                constant = -fixed_wh - rate * (draft.home.seconds + battery.turnaround_s)

    def _add_watching(self) -> list[int]:
        """Add the seconds that each stop gives its need, and their worth. Return those variables."""
        program = self._program
        stops: defaultdict[Need, list[tuple[float, int, int, int]]] = defaultdict(list)
        for draft, times in zip(self._drafts, self._times, strict=True):
            for stop, (set_off, leave) in zip(draft.stops, pairwise(times), strict=True):
                stops[stop.need].append((stop.leave_s, set_off, leave, stop.lead_s))
        by_station: defaultdict[Station, list[int]] = defaultdict(list)
        for need, chain in stops.items():
            given, before = [], None
            for _, set_off, leave, lead_s in sorted(chain):
                given.append(program.variable())
                # It counts from the latest of some starts until the earliest of some ends.
                starts: list[_Time] = [([(set_off, 1)], lead_s)]
                starts.append(([], need.since_s - self._zero_s) if before is None else ([(before, 1)], 0))
                ends: list[_Time] = [([(leave, -1)], 0)]
                ends += [([], need.until_s - self._zero_s)] * self._may_linger
                for (start, start_s), (end, end_s) in product(starts, ends):
                    program.at_most([(given[-1], 1), *start, *end], end_s - start_s)
                before = leave
            program.at_most([(each, 1) for each in given], need.seconds)
            by_station[need.station] += given
        valued = []
        for station, given in by_station.items():
            tiers = [program.variable(0, *tier) for tier in self._block.wanted.tiers[station]]
            program.at_most([*((tier, 1) for tier in tiers), *((each, -1) for each in given)], 0)
            valued += tiers
        return valued
