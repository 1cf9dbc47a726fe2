"""The time that was asked for and is not watched, and why."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

import numpy as np

from cgrdqn.model.flight import CALM, Wind
from cgrdqn.model.survey import Span
from cgrdqn.protocol.sorties import Gap, GapCause, Sortie
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.drafts import HANDOVER_S
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.sky import Sky
from cgrdqn.sorties.spans import length_s, outside, within


class Gaps:
    def __init__(self, problem: Problem, sky: Sky, sorties: Sequence[Sortie]) -> None:
        self._problem, self._sky, self._battery = problem, sky, Battery(problem)
        self._launches_s = np.sort([sortie.launch.timestamp() for sortie in sorties])
        self._landings_s = np.sort([sortie.land.timestamp() for sortie in sorties])
        self._transit_s = cache(self._shortest_transit_s)

    def of(self, demand: Demand, since_s: float, until_s: float) -> tuple[list[Gap], float]:
        """Return the gaps of the asks that overlap a period, and the share of those asks that is watched."""
        gaps, asked_s, missed_s = list[Gap](), 0.0, 0.0
        for site, asks in enumerate(demand.asks):
            seen = demand.seen(site)
            for ask in asks:
                spans = within(ask.spans, since_s, until_s)
                free = [part for span in spans for part in outside(seen, *span)]
                done_s = sum(length_s(within(seen, *span)) for span in ask.spans)
                later_s = length_s(within(ask.spans, until_s, np.inf))
                missing_s = min(length_s(free), max(0, ask.seconds - done_s - later_s))
                asked_s, missed_s = asked_s + min(ask.seconds, length_s(spans)), missed_s + missing_s
                for gap_since_s, gap_until_s in reversed(free):
                    if missing_s >= 1:
                        gaps += self._explained(
                            site, (max(gap_since_s, gap_until_s - missing_s), gap_until_s)
                        )
                        missing_s -= gap_until_s - gap_since_s
        return sorted(gaps, key=lambda gap: (gap.since, gap.site)), 1 - missed_s / asked_s if asked_s else 1

    def _explained(self, site: int, span: Span) -> list[Gap]:
        """Return a gap in parts, one for each cause."""
        sky, gaps = self._sky, list[Gap]()
        for at in range(sky.spell_at(span[0]), sky.spell_at(span[1]) + 1):
            for part in within([span], sky.spells[at].since_s, sky.spells[at].until_s):
                cause = self._barrier(site, at) or self._neighbouring(site, at, part) or self._shortage(part)
                since, until = (datetime.fromtimestamp(round(end), self._problem.timezone) for end in part)
                if gaps and gaps[-1].cause == cause:
                    since = gaps.pop().since
                gaps.append(Gap(site=self._problem.sites[site].id, since=since, until=until, cause=cause))
        return gaps

    def _barrier(self, site: int, at: int) -> GapCause | None:
        """Return what keeps every drone from a site during a spell, the most lasting cause first."""
        spell = self._sky.spells[at]
        if self._transit_s(site, CALM, frozenset()) is None:
            return "out_of_range"
        if self._transit_s(site, CALM, spell.zones) is None:
            return "zone"
        return spell.grounded or ("wind" if self._transit_s(site, spell.wind, spell.zones) is None else None)

    def _neighbouring(self, site: int, at: int, span: Span) -> GapCause | None:
        """Return the barrier that a short gap borders on: drones must be home before it, and set off after."""
        spells = self._sky.spells
        reach_s = (self._transit_s(site, spells[at].wind, spells[at].zones) or 0) + 300
        for other in range(self._sky.spell_at(span[1] - reach_s), self._sky.spell_at(span[0] + reach_s) + 1):
            if barrier := self._barrier(site, other):
                return barrier
        return None

    def _shortage(self, span: Span) -> GapCause:
        cap, drones = self._problem.rules.limits.max_airborne, sum(d.drones for d in self._problem.docks)
        if cap is None or cap >= drones:
            return "too_few_drones"
        moments_s = np.linspace(span[0] - 300, span[1], 16)
        aloft = np.searchsorted(self._launches_s, moments_s) - np.searchsorted(self._landings_s, moments_s)
        return "max_airborne" if aloft.max() >= cap else "too_few_drones"

    def _shortest_transit_s(self, site: int, wind: Wind, zones: frozenset[int]) -> float | None:
        """Return the quickest round trip that leaves time on station, or None if no dock has one."""
        hops, docks = self._sky.hops(frozenset([wind]), zones), len(self._problem.docks)
        spare_wh = self._battery.usable_wh(self._battery.full_wh) - (HANDOVER_S + 1) * hops.station_wh_s
        places = self._sky.chart.places
        for dock in np.argsort(np.hypot(*(places[:docks] - places[docks + site]).T)).tolist():
            out, home = hops.between(dock, dock, docks + site), hops.between(dock, docks + site, dock)
            if out and home and out.energy_wh + home.energy_wh < spare_wh:
                return out.seconds + home.seconds
        return None
