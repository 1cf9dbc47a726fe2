"""Where everything goes on the page's timelines. Positions are in the drawing's units."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cgrdqn.missions.briefing import Briefing
from cgrdqn.missions.survey_map import WIDTH
from cgrdqn.model.flight import wind_at
from cgrdqn.model.settings import Weather
from cgrdqn.model.survey import Span
from cgrdqn.protocol.flying.gap_words import GAP_WORDS
from cgrdqn.reporting import words
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import merged, within

MOST_TIMELINES, MOST_ROWS = 31, 150
LEFT, WIND_HEIGHT = 130, 54
_RIGHT = WIDTH - 14
_LONGEST_S, _MARGIN_S = 12 * 3_600, 900
_TICKS_S, _MOST_TICKS = (300, 600, 900, 1_800, 3_600), 14


class Bar(NamedTuple):
    kind: str
    x: float
    width: float
    title: str


class WindStep(NamedTuple):
    x: float
    width: float
    gust: float | None
    """Its height in the drawing, or None where no wind is known."""
    mean: float
    is_too_strong: bool


def periods(problem: Problem) -> list[Span]:
    """Return the period of each timeline: a window, or part of a long one."""
    parts = list[Span]()
    for since_s, until_s in merged(problem.windows):
        pieces = math.ceil((until_s - since_s - 3_600) / _LONGEST_S)
        parts += pairwise([since_s, *(since_s + at * _LONGEST_S for at in range(1, pieces)), until_s])
    return parts


def wind_limit_m_s(problem: Problem) -> float:
    """Return the gust at the survey's height that grounds drones, by the limit in flight or that to land."""
    landing = wind_at(Weather(gust_m_s=1), problem.survey.height_m)
    assert landing
    return min(problem.airframe.max_wind_m_s, landing.gust_m_s * problem.airframe.max_landing_wind_m_s)


class Timeline:
    def __init__(self, briefing: Briefing, period: Span) -> None:
        self._problem = problem = briefing.problem
        (since, until), zone = map(problem.local, period), problem.timezone.key
        self.title = f"{words.day(since)}, {words.clock(since, zone)}\u2013{words.clock(until, zone)}"
        flown = [flight.aloft for flight in briefing.flights if within([flight.aloft], *period)]
        ends_s = [period[0] - _MARGIN_S / 3, period[1] + _MARGIN_S, *(end for span in flown for end in span)]
        self._span = min(ends_s), max(ends_s)
        self.windows = self._bars("window", *merged(problem.windows))

        sites, drones = defaultdict[str, list[Bar]](list), defaultdict[str, list[Bar]](list)
        for flight in briefing.flights:
            sortie = flight.sortie
            if within([(flight.aloft[0], max(flight.charging))], *self._span):
                title = f"Sortie {flight.number}"
                drones[sortie.drone] += self._bars("transit", flight.aloft, title=title)
                for visit in sortie.visits:
                    stay = visit.arrive.timestamp(), visit.leave.timestamp()
                    sites[visit.site] += self._bars("watch", stay, title=f"{title}, {sortie.drone}")
                    drones[sortie.drone] += self._bars(
                        "watch", stay, title=f"{title}, {briefing.titles[visit.site]}"
                    )
                drones[sortie.drone] += self._bars("charge", flight.charging)
        for gap in briefing.plan.unwatched:
            missed = gap.since.timestamp(), gap.until.timestamp()
            sites[gap.site] += self._bars(gap.cause, missed, title=GAP_WORDS[gap.cause])
        self.sites = [(title, sites[site]) for site, title in briefing.titles.items()]
        self.drones = [
            (name, drones[name]) for dock in problem.docks for name in dock.drone_ids if drones[name]
        ]
        self.wind, self.limit = self._wind()
        self.ticks = list(self._ticks(period[0]))

    def _x(self, time_s: float) -> float:
        since_s, until_s = self._span
        return round(LEFT + (_RIGHT - LEFT) * (time_s - since_s) / (until_s - since_s), 1)

    def _bars(self, kind: str, *spans: Span, title: str = "") -> list[Bar]:
        ends = ((self._x(a), self._x(b)) for a, b in within(spans, *self._span))
        return [Bar(kind, left, max(0.5, round(right - left, 1)), title) for left, right in ends]

    def _ticks(self, start_s: float) -> Iterator[tuple[float, str]]:
        (since_s, until_s), problem = self._span, self._problem
        step_s = next((each for each in _TICKS_S if until_s - since_s <= each * _MOST_TICKS), 7_200)
        hour_s = start_s - 60 * problem.local(start_s).minute
        for at in range(math.ceil((since_s - hour_s) / step_s), math.floor((until_s - hour_s) / step_s) + 1):
            time_s = hour_s + at * step_s
            yield self._x(time_s), words.clock(problem.local(time_s), problem.timezone.key)

    def _wind(self) -> tuple[list[WindStep], float]:
        """Return the wind's steps, and the height of the limit."""
        problem, (since_s, until_s), limit_m_s = self._problem, self._span, wind_limit_m_s(self._problem)
        changes_s = (time_s for time_s, _ in problem.forecast[1:] if since_s < time_s < until_s)
        spans = list(pairwise([since_s, *changes_s, until_s]))
        winds = [wind_at(problem.weather_at(span[0]), problem.survey.height_m) for span in spans]
        scale = WIND_HEIGHT / max([1.3 * limit_m_s, *(wind.gust_m_s for wind in winds if wind)])
        steps = [
            WindStep(
                bar.x,
                bar.width,
                round(scale * wind.gust_m_s, 1),
                round(scale * wind.mean_m_s, 1),
                wind.gust_m_s > limit_m_s,
            )
            if wind
            else WindStep(bar.x, bar.width, None, 0, False)
            for span, wind in zip(spans, winds, strict=True)
            for bar in self._bars("wind", span)
        ]
        return steps, round(scale * limit_m_s, 1)
