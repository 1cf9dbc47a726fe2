"""Clearing sorties one by one, in order of launch: a spot for each visit, and a layer for each transit.

Where no layer is free, a sortie is trimmed: it launches later, or leaves a site earlier. It then lies within
its old times and takes less energy, so every other constraint still holds.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from cgrdqn.sorties.drafts import Draft
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.separation.airspace import Airspace, Clash
from cgrdqn.sorties.separation.settled import Passage
from cgrdqn.sorties.separation.spots import Spots, Stays
from cgrdqn.sorties.separation.tracks import TOLERANCE_S, Move, Spot, Track
from cgrdqn.sorties.sky import layers_m
from cgrdqn.sorties.timing.timetable import Moment, Spacing

_TRIMS_S = (20, 120, 900)
"""How far ahead or back a free time is looked for. The longer searches are seldom needed."""
_ROUNDING_S = 2


class Leg(NamedTuple):
    """A transit that is cleared to set off."""

    hop: int
    set_off_s: int
    track: Track
    moves: list[Move]
    clashes: list[Clash]
    """The transits that it only just avoids."""


class Cleared(NamedTuple):
    draft: Draft
    legs: list[Leg]
    """One for each hop that goes somewhere."""


class Controller:
    def __init__(self, problem: Problem, spots: Spots, settled: Iterable[list[Passage]]) -> None:
        self._problem, self._spots, self._airspace, self._stays = problem, spots, Airspace(), Stays()
        self._layers_m = layers_m(problem.survey.height_m)
        for transits in settled:
            self._book_settled(transits)

    def clear(self, draft: Draft, number: int, tried: Cleared | None) -> Cleared | None:
        """Book a draft in whole seconds, or return None if there is no room. `tried` has layers to prefer."""
        self._airspace.past_s = draft.launch_s - _TRIMS_S[0]
        times_s = [math.ceil(draft.launch_s - 1e-3), *(math.floor(s.leave_s + 1e-3) for s in draft.stops)]
        hops = [at for at, hop in enumerate(draft.hops) if hop.seconds]
        legs, here = list[Leg](), complex(*draft.hops[0].points[0])
        for at, hop in enumerate(hops):
            points = [here, *(complex(*point) for point in draft.hops[hop].points[1:])]
            earliest_s = legs[-1].set_off_s + legs[-1].track.seconds + 1 if legs else times_s[0]
            latest_s = times_s[hop] if legs else times_s[hops[1]] - draft.hops[0].seconds - 1
            ends = points[-1:]
            if hop < len(draft.stops):
                stay = times_s[hop] + draft.hops[hop].seconds - _TRIMS_S[0], times_s[hops[at + 1]]
                ends = self._spots.of(draft.stops[hop].need.station)
                ends = next(([end] for end in ends if self._stays.is_free(end, self._held(*stay))), [])
            preferred_m = [tried.legs[at].track.height_m] if tried else []
            leg = ends and self._leg(draft, hop, points[:-1] + ends, (earliest_s, latest_s), preferred_m)
            if not leg:
                return None
            legs.append(leg)
            times_s[hop], here = leg.set_off_s, ends[0]
        return self._booked(draft.departing(times_s), legs, number)

    def _booked(self, draft: Draft, legs: list[Leg], number: int) -> Cleared | None:
        stays = [
            (leg.track.points[-1], self._held(leg.set_off_s + leg.track.seconds, following.set_off_s))
            for leg, following in pairwise(legs)
        ]
        if not all(self._stays.is_free(*stay) for stay in stays):  # Trimming has brought an arrival forward.
            return None
        for stay in stays:
            self._stays.take(*stay)
        for leg in legs:
            self._airspace.book(leg.moves, leg.set_off_s, Moment(number, leg.hop))
        return Cleared(draft, legs)

    def _leg(
        self,
        draft: Draft,
        hop: int,
        points: list[Spot],
        allowed: tuple[float, float],
        preferred_m: list[float],
    ) -> Leg | None:
        """Return a launch as early in the `allowed` times as can be, or any other transit as late."""
        name, is_home = self._problem.docks[draft.dock].id, hop == len(draft.stops)
        # Traffic to and from a dock shares its ways, so each direction starts from its own end of the layers.
        layers = dict.fromkeys([*preferred_m, *(self._layers_m[::-1] if is_home else self._layers_m)])
        wanted_s, step = (int(allowed[1]), -1) if hop else (int(allowed[0]), 1)
        for trim_s in _TRIMS_S:
            legs = []
            for layer_m in layers:
                track = self._track(draft, hop, points, layer_m)
                ends = None if hop else name, name if is_home else None
                moves = list(track.moves(self._problem.survey.height_m, *ends))
                clashes = list(self._airspace.clashes(moves, (wanted_s - trim_s, wanted_s + trim_s)))
                leg = Leg(hop, _first_free_s(clashes, wanted_s, step), track, moves, clashes)
                if allowed[0] <= leg.set_off_s <= allowed[1] and abs(leg.set_off_s - wanted_s) <= trim_s:
                    legs.append(leg)
                    if leg.set_off_s == wanted_s:
                        break
            if legs:
                return min(legs, key=lambda leg: abs(leg.set_off_s - wanted_s))
        return None

    def _track(self, draft: Draft, hop: int, points: Sequence[Spot], layer_m: float) -> Track:
        airframe, rise_m = self._problem.airframe, layer_m - (self._problem.survey.height_m if hop else 0)
        level_s = max(rise_m / airframe.climb_m_s, -rise_m / airframe.sink_m_s)
        legs_s = draft.opening.hops.legs_s([(point.real, point.imag) for point in points])
        return Track(points, list(accumulate(legs_s, initial=level_s)), layer_m, draft.hops[hop].seconds)

    def _held(self, arrive_s: float, leave_s: float) -> tuple[float, float]:
        """Return when a visit holds its spot. Before and after that, its transits' columns do."""
        return arrive_s - self._column_s, leave_s + self._column_s

    @property
    def _column_s(self) -> float:
        """The longest climb or descent between a layer and a spot."""
        airframe, height_m = self._problem.airframe, self._problem.survey.height_m
        furthest_m = max(abs(layer_m - height_m) for layer_m in self._layers_m)
        return TOLERANCE_S + furthest_m / min(airframe.climb_m_s, airframe.sink_m_s)

    def _book_settled(self, transits: list[Passage]) -> None:
        for each in transits:
            self._airspace.book(each.moves, each.set_off_s, slack_s=each.slack_s)
        for before, after in pairwise(transits):
            arrive_s = before.set_off_s + before.track.seconds
            self._stays.take(before.track.points[-1], self._held(arrive_s, after.set_off_s + after.slack_s))


def spacings(cleared: Cleared, number: int) -> Iterable[Spacing]:
    """Yield what keeps a sortie's transits in their order with those that they only just avoid."""
    for leg in cleared.legs:
        own = Moment(number, leg.hop)
        for since_s, until_s, other in leg.clashes:
            zero_s = other.set_off_s if other.moment else 0
            if leg.set_off_s >= until_s:
                yield Spacing(other.moment, own, until_s - zero_s + _ROUNDING_S)
            else:
                yield Spacing(own, other.moment, zero_s - since_s + _ROUNDING_S)


def _first_free_s(clashes: list[Clash], from_s: int, step: int) -> int:
    """Return the first whole second outside every clash, going forwards or backwards."""
    at_s = step * from_s
    for since_s, until_s in sorted(sorted((step * each.since_s, step * each.until_s)) for each in clashes):
        if since_s < at_s < until_s:
            at_s = math.ceil(until_s)
    return step * at_s
