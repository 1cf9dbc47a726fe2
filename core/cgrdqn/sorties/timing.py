"""The best times for drafted sorties, by linear programming.

The drafts fix who flies where, and in what order. The program then moves every launch and departure at once,
which staggers reliefs, closes gaps and settles how long each battery charges.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from cgrdqn.sorties.demand import LOOK_S, Need, Station
from cgrdqn.sorties.drafts import HANDOVER_S, Block, Draft
from cgrdqn.sorties.linear import LinearProgram

_FLIGHT_COST = 0.002
"""A second of flight, against the least valued second of watching. So energy only decides between equals."""


class Moment(NamedTuple):
    """When a draft sets off on one of its hops: 0 is its launch, and k its leaving its k-th stop."""

    draft: int
    hop: int


class Spacing(NamedTuple):
    earlier: Moment
    later: Moment
    seconds: float
    """The least time between them."""


class Timed(NamedTuple):
    drafts: list[Draft]
    """In the order given."""
    worth: float
    is_complete: bool


def retime(block: Block, drafts: Sequence[Draft], spacings: Iterable[Spacing] = ()) -> Timed | None:
    """Return the drafts at their best times, or None if no times meet the `spacings`."""
    if not drafts:
        return Timed([], 0, not block.wanted.needs)
    timetable = _Timetable(block, drafts)
    for earlier, later, seconds in spacings:
        timetable.keep_apart(earlier, later, seconds)
    return timetable.solve()


class _Timetable:
    def __init__(self, block: Block, drafts: Sequence[Draft]) -> None:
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

    def keep_apart(self, earlier: Moment, later: Moment, seconds: float) -> None:
        first, second = (self._times[moment.draft][moment.hop] for moment in (earlier, later))
        self._program.at_most([(first, 1), (second, -1)], -seconds)

    def solve(self) -> Timed | None:
        if not (solved := self._program.maximise()):
            return None
        values, worth = solved
        drafts = []
        for draft, times in zip(self._drafts, self._times, strict=True):
            launch_s, *leaves_s = (self._zero_s + values[times]).tolist()
            stops = tuple(s._replace(leave_s=at) for s, at in zip(draft.stops, leaves_s, strict=True))
            drafts.append(draft._replace(launch_s=launch_s, stops=stops))
        missing_s = sum(need.seconds for need in self._block.wanted.needs) - values[self._given].sum()
        return Timed(drafts, worth - self._cost * sum(d.home.seconds for d in drafts), bool(missing_s < 1))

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
            latest_s = min(stop.need.until_s, draft.opening.until_s - draft.home.seconds)
            worth = -self._cost * (stop is draft.stops[-1])
            times.append(program.variable(stop.need.since_s - zero_s, latest_s - zero_s, worth))
            least_s = min(LOOK_S / 2, stop.leave_s - arrive_s)
            program.at_most([(times[-2], 1), (times[-1], -1)], -stop.hop.seconds - least_s)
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
                self.keep_apart(
                    Moment(before, -1), Moment(after, 0), self._drafts[before].home.seconds + between_s
                )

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
                stops[stop.need].append((stop.leave_s, set_off, leave, stop.hop.seconds))
        by_station: defaultdict[Station, list[int]] = defaultdict(list)
        for need, chain in stops.items():
            given, before = [], None
            for _, set_off, leave, hop_s in sorted(chain):
                given.append(program.variable())
                own = [(given[-1], 1.0), (leave, -1.0)]
                program.at_most([*own, (set_off, 1)], -hop_s - HANDOVER_S)
                if before is None:
                    program.at_most(own, self._zero_s - need.since_s)
                else:
                    program.at_most([*own, (before, 1)], 0)
                before = leave
            program.at_most([(each, 1) for each in given], need.seconds)
            by_station[need.station] += given
        valued = []
        for station, given in by_station.items():
            tiers = [program.variable(0, *tier) for tier in self._block.wanted.tiers[station]]
            program.at_most([*((tier, 1) for tier in tiers), *((each, -1) for each in given)], 0)
            valued += tiers
        return valued
