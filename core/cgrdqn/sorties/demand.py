"""What a survey asks for, what is still wanted, and what each second of watching is worth."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.sorties import Visit
from cgrdqn.sorties.crew import LARGEST_CREW, crew_gains
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s, merged, outside, within

LOOK_S = 300
"""The shortest look that is worth a flight. At a signal, a shorter one says little of the traffic."""
_HOUR_S = 3_600
_CREW_STEP_S = 900
_LEAST_WEIGHT = 0.02
_JOINING = 0.1
"""The most that a further drone is worth beside a first. It is low, so that a site is never left for it."""
_URGENT = 300
"""The least worth of a second at an incident."""
FIRST_GLANCE, _FIRST_LOOK, _FIRST_TENTH = 100, 40, 20
"""The worth of a second in a site's first look and first tenth. Priority has no say, so no site starves."""
_TIERS = ((0.25, 1.6), (0.5, 1.08), (0.75, 1.0), (1.0, 0.95))
"""After that: up to each share of what was asked, the worth of a second at the highest priority."""


class Ask(NamedTuple):
    """So many seconds of watching, somewhere in these spans."""

    spans: list[Span]
    seconds: float
    is_urgent: bool = False


class Station(NamedTuple):
    site: int
    number: int
    """0 for the drone that watches the site, and 1 on for those that join it."""
    is_urgent: bool = False
    """An incident's seconds are valued apart from the survey's."""


@dataclass(frozen=True, eq=False)
class Need:
    """So many more seconds at one station, within one span."""

    station: Station
    since_s: float
    until_s: float
    seconds: float
    is_one_look: bool = False
    """Whether to give it all at one visit, if a battery allows."""
    may_be_cut: bool = True
    """Whether part of that look is better than none."""

    @property
    def is_unbroken(self) -> bool:
        return self.seconds >= self.until_s - self.since_s


class Tier(NamedTuple):
    seconds: float
    worth: float


class Wanted(NamedTuple):
    needs: list[Need]
    tiers: dict[Station, list[Tier]]
    """The worth of each station's next seconds. It falls, so that a short fleet is shared out."""


class Demand:
    """A survey's asks, less the visits made so far."""

    def __init__(self, problem: Problem, visits: Iterable[Visit]) -> None:
        self._problem, self._number = problem, {site.id: at for at, site in enumerate(problem.sites)}
        self._gains = cache(lambda step: crew_gains(problem, (step + 0.5) * _CREW_STEP_S))
        highest = max(site.priority for site in problem.sites) or 1
        self._weights = [max(_LEAST_WEIGHT, site.priority / highest) for site in problem.sites]
        self.asks = [self._asks_of(site.id) for site in problem.sites]
        self.watched: defaultdict[Station, list[Span]] = defaultdict(list)
        self.add(visits)

    def add(self, visits: Iterable[Visit]) -> None:
        for visit in visits:
            if visit.site in self._number:
                station = Station(self._number[visit.site], visit.station)
                span = visit.arrive.timestamp(), visit.leave.timestamp()
                self.watched[station] = merged([*self.watched[station], span])

    def seen(self, site: int) -> list[Span]:
        """Return when any drone is at a site."""
        return merged(s for number in range(LARGEST_CREW) for s in self.watched[Station(site, number)])

    def first_drones(self, since_s: float, until_s: float) -> Wanted:
        """Return what is wanted of each site's first drone in a period."""
        needs, tiers = list[Need](), {}
        for site, weight in enumerate(self._weights):
            watched, asked_s, had_s = self.watched[Station(site, 0)], 0.0, 0.0
            for ask in (ask for ask in self.asks[site] if ask.spans[0][0] < until_s):
                done_s = min(ask.seconds, sum(length_s(within(watched, *span)) for span in ask.spans))
                if ask.spans[-1][1] > since_s:
                    needs += self._needs(site, ask, ask.seconds - done_s, (since_s, until_s))
                if not ask.is_urgent:
                    so_far = within(ask.spans, 0, until_s)
                    asked_s += min(ask.seconds, length_s(so_far))
                    had_s += min(ask.seconds, sum(length_s(within(watched, *span)) for span in so_far))
            tiers[Station(site, 0)] = _tiers(asked_s, had_s, weight)
        for station in {need.station for need in needs if need.station.is_urgent}:
            tiers[station] = [Tier(until_s - since_s, _URGENT * (1 + self._urgency(station.site)))]
        return Wanted(needs, tiers)

    def further_drones(self, spans: Iterable[tuple[int, Span]], since_s: float, until_s: float) -> Wanted:
        """Return what the weather calls for besides, while each site's first drone is there."""
        needs, tiers, weights = list[Need](), {}, self._weights
        for site, span in spans:
            steps = range(int(span[0] // _CREW_STEP_S), math.ceil(span[1] / _CREW_STEP_S))
            for number in range(1, LARGEST_CREW):
                poor = [step for step in steps if len(self._gains(step)) > number]
                for part in within(merged((s * _CREW_STEP_S, (s + 1) * _CREW_STEP_S) for s in poor), *span):
                    station, gains = Station(site, number), self._gains(poor[0])
                    needs += (Need(station, a, b, b - a) for a, b in outside(self.watched[station], *part))
                    worth = weights[site] * _JOINING * min(1, gains[number] / (gains[0] or 1))
                    tiers[station] = [Tier(until_s - since_s, worth)]
        return Wanted(needs, tiers)

    def largest_crew(self, since_s: float, until_s: float) -> int:
        steps = range(int(since_s // _CREW_STEP_S), math.ceil(until_s / _CREW_STEP_S))
        return max(len(self._gains(step)) for step in steps)

    def _needs(self, site: int, ask: Ask, left_s: float, period: Span) -> Iterator[Need]:
        """Yield what is left of an ask, placed in the longest unwatched parts of a period."""
        station, watched = Station(site, 0, ask.is_urgent), self.watched[Station(site, 0)]
        free = [part for span in within(ask.spans, *period) for part in outside(watched, *span)]
        is_one_look = bool(self._problem.survey.once_min) and not ask.is_urgent
        can_wait = is_one_look and any(b - a >= left_s for a, b in within(ask.spans, period[1], math.inf))
        for since_s, until_s in sorted(free, key=lambda span: span[0] - span[1]):
            seconds = min(left_s, until_s - since_s)
            if seconds >= 1 and (seconds == left_s or not can_wait):
                has_room = seconds < until_s - since_s or can_wait
                yield Need(station, since_s, until_s, seconds, is_one_look and has_room, not can_wait)
                left_s -= seconds

    def _urgency(self, site: int) -> float:
        """Return the priority of a site's incidents, as a share of the highest."""
        incidents, name = self._problem.incidents, self._problem.sites[site].id
        return max(i.priority for i in incidents if i.site == name) / (
            max(i.priority for i in incidents) or 1
        )

    def _asks_of(self, site: str) -> list[Ask]:
        survey, windows = self._problem.survey, self._problem.windows
        incidents = (incident for incident in self._problem.incidents if incident.site == site)
        urgent = merged((math.floor(each.since_s), math.ceil(each.until_s)) for each in incidents)
        groups: Sequence[list[Span]]
        if survey.once_min:
            groups = [merged(windows)]
        elif survey.share == 1:
            groups = [[span] for span in merged(windows)]
        else:
            groups = [
                [(at, min(at + _HOUR_S, b))] for a, b in windows for at in range(int(a), int(b), _HOUR_S)
            ]
        asks = [Ask([span], span[1] - span[0], is_urgent=True) for span in urgent]
        for group in groups:
            if spans := [part for span in group for part in outside(urgent, *span)]:
                seconds = 60 * survey.once_min if survey.once_min else survey.share * length_s(spans)
                asks.append(Ask(spans, min(round(seconds), length_s(spans))))
        return asks


def _tiers(asked_s: float, had_s: float, weight: float) -> list[Tier]:
    look_s = min(LOOK_S, asked_s)
    steps = [(look_s / 2, FIRST_GLANCE), (look_s, _FIRST_LOOK), (0.1 * asked_s, _FIRST_TENTH)]
    tiers = []
    for up_to_s, worth in [*steps, *((share * asked_s, weight * worth) for share, worth in _TIERS)]:
        if up_to_s > had_s:
            tiers.append(Tier(up_to_s - had_s, worth))
            had_s = up_to_s
    return tiers
