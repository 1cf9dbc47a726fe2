"""The time that was asked for and is not watched, and why."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from cgrdqn.model.flight import CALM, Wind
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Gap, GapCause, Sortie
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import LOOK_S, Ask, Demand
from cgrdqn.sorties.drafts import RoundTrip
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.sky import Sky, Spell
from cgrdqn.sorties.spans import last_s, length_s, merged, outside, within

_Caused = tuple[Span, GapCause]


class Gaps:
    def __init__(
        self, problem: Problem, sky: Sky, sorties: Sequence[Sortie], drafted: Mapping[int, list[Span]]
    ) -> None:
        """`drafted` has, for each site, when nothing was missing before drones were kept apart."""
        self._problem, self._sky, self._battery, self._drafted = problem, sky, Battery(problem), drafted
        self._launches_s = np.sort([sortie.launch.timestamp() for sortie in sorties])
        landings_s = np.sort([sortie.land.timestamp() for sortie in sorties])
        self._aloft = np.arange(1, len(sorties) + 1) - np.searchsorted(landings_s, self._launches_s)
        """How many drones are in the air after each launch."""
        self._drones = sum(dock.drones for dock in problem.docks)
        self._trip, self._closed = cache(self._shortest_trip), cache(self._closures)

    def of(self, demand: Demand, period: Span) -> tuple[list[Gap], float]:
        """Return the gaps of the asks that overlap a period, and the share of those asks that is watched."""
        gaps, asked_s, missed_s = list[Gap](), 0.0, 0.0
        for site, asks in enumerate(demand.asks):
            seen = demand.seen(site)
            parts = sorted(part for ask in asks for part in self._missing(site, ask, seen, period))
            asked_s += sum(min(ask.seconds, length_s(within(ask.spans, *period))) for ask in asks)
            missed_s += length_s(span for span, _ in parts)
            name, local = self._problem.sites[site].id, self._problem.local
            for cause, alike in groupby(parts, lambda part: part[1]):
                spans = merged(span for span, _ in alike)
                gaps += (Gap(site=name, since=local(a), until=local(b), cause=cause) for a, b in spans)
        return sorted(gaps, key=lambda gap: (gap.since, gap.site)), 1 - missed_s / asked_s if asked_s else 1

    def _missing(self, site: int, ask: Ask, seen: list[Span], period: Span) -> Iterator[_Caused]:
        """Yield spans that add up to an ask's shortfall. Closures get only what they made certain."""
        free = [part for span in within(ask.spans, *period) for part in outside(seen, *span)]
        done_s = sum(length_s(within(seen, *span)) for span in within(ask.spans, 0, period[1]))
        missing_s = min(length_s(free), ask.seconds - done_s - length_s(within(ask.spans, period[1], np.inf)))
        if missing_s <= 0:
            return
        closures = self._closed(site)
        closed = merged(span for span, _ in closures)
        flyable = [part for span in free for part in outside(closed, *span)]
        for span in last_s(flyable, missing_s):
            yield span, self._shortage(site, span)
        barred = last_s(
            [part for span in free for part in within(closed, *span)], missing_s - length_s(flyable)
        )
        for span, cause in closures:
            yield from ((part, cause) for part in within(barred, *span))

    def _closures(self, site: int) -> list[_Caused]:
        """Return when no drone can be at a site: during a barrier, or within a round trip of one."""
        closures: list[_Caused] = []
        runs = [
            (cause, list(run)) for cause, run in groupby(self._sky.spells, lambda s: self._barrier(site, s))
        ]
        for at, (cause, run) in enumerate(runs):
            since_s, until_s = run[0].since_s, run[-1].until_s
            if cause:
                closures.append(((since_s, until_s), cause))
                continue
            before, after = (runs[near][0] if 0 <= near < len(runs) else None for near in (at - 1, at + 1))
            trips = (self._trip(site, spell.wind, spell.zones) for spell in run)
            reach_s = max(trip.seconds for trip in trips if trip)
            opens_s, closes_s = since_s + reach_s * bool(before), until_s - reach_s * bool(after)
            if closes_s - opens_s < LOOK_S / 2:
                opens_s = closes_s = until_s if before else since_s
            closures += [((since_s, opens_s), before)] if before else []
            closures += [((closes_s, until_s), after)] if after else []
        return closures

    def _barrier(self, site: int, spell: Spell) -> GapCause | None:
        """Return what keeps every drone from a site during a spell, the most lasting cause first."""
        if not self._trip(site, CALM, frozenset()):
            return "out_of_range"
        if not self._trip(site, CALM, spell.zones):
            return "zone"
        return spell.grounded or (None if self._trip(site, spell.wind, spell.zones) else "wind")

    def _shortage(self, site: int, span: Span) -> GapCause:
        if 2 * length_s(within(merged(self._drafted.get(site, ())), *span)) > span[1] - span[0]:
            return "separation"
        cap = self._problem.rules.limits.max_airborne
        if cap is None or cap >= self._drones:
            return "too_few_drones"
        flight_s = self._sky.longest_flight_s
        first, last = np.searchsorted(self._launches_s, (span[0] - flight_s, span[1] + flight_s))
        return "max_airborne" if self._aloft[first:last].max(initial=0) >= cap else "too_few_drones"

    def _shortest_trip(self, site: int, wind: Wind, zones: frozenset[int]) -> RoundTrip | None:
        """Return the round trip from the nearest dock that leaves time on station, if any does."""
        hops, docks = self._sky.hops(frozenset([wind]), zones), len(self._problem.docks)
        usable_wh, places = self._battery.usable_wh(self._battery.full_wh), self._sky.chart.places
        nearest = np.argsort(np.hypot(*(places[:docks] - places[docks + site]).T)).tolist()
        trips = (RoundTrip.of(hops, dock, docks + site) for dock in nearest)
        return next((trip for trip in trips if trip and trip.stay_s(usable_wh) >= 1), None)
