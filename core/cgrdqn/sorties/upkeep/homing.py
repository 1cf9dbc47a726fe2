"""Cutting a sortie short: its way home, and what is left of it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from cgrdqn.model.energy import Airframe
from cgrdqn.model.flight import CALM, Wind, ground_speed_m_s, wind_at
from cgrdqn.protocol.flying.sorties import Point, Sortie, Transit, Visit
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.routes import Chart
from cgrdqn.sorties.separation.airspace import Airspace
from cgrdqn.sorties.separation.settled import passages

_M_PER_DEG = 111_320
_LEAST_HEADWAY_M_S = 2


def cut_short(problem: Problem, sortie: Sortie, leave_s: float) -> Sortie:
    """Return a sortie as it goes if its drone turns for home at `leave_s`, or at the end of that transit."""
    if leave_s >= sortie.visits[-1].leave.timestamp():
        return sortie
    last = next(at for at, visit in enumerate(sortie.visits) if leave_s <= visit.leave.timestamp())
    leave_s = max(leave_s, sortie.visits[last].arrive.timestamp())
    home, home_s = _way_home(problem, sortie, last)
    visit = sortie.visits[last].model_copy(update={"leave": problem.local(leave_s)})
    return sortie.model_copy(
        update={
            "visits": [*sortie.visits[:last], visit],
            "transits": [*sortie.transits[: last + 1], home],
            "land": problem.local(leave_s + home_s),
        }
    )


def leave_by_s(problem: Problem, sortie: Sortie, land_s: float) -> float:
    """Return the last moment at which a drone can turn for home and be down by `land_s`."""
    for at, visit in reversed(list(enumerate(sortie.visits))):
        leave_s = min(visit.leave.timestamp(), land_s - _way_home(problem, sortie, at)[1])
        if leave_s >= visit.arrive.timestamp():
            return math.floor(leave_s)
    return sortie.launch.timestamp()


def visits_until(problem: Problem, visits: Iterable[Visit], until_s: float) -> list[Visit]:
    """Return the visits as far as they have gone by a moment."""
    until = problem.local(until_s)
    return [
        visit if visit.leave <= until else visit.model_copy(update={"leave": until})
        for visit in visits
        if visit.arrive < until
    ]


def _way_home(problem: Problem, sortie: Sortie, visit: int) -> tuple[Transit, float]:
    """Return the transit from a visit to the dock, and its time. It keeps to the sortie's own path."""
    home = sortie.transits[-1]
    if visit == len(sortie.visits) - 1:
        return home, (sortie.land - sortie.visits[-1].leave).total_seconds()
    onward = [point for transit in sortie.transits[visit + 1 :] for point in transit.path]
    back = [point for transit in sortie.transits[: visit + 1] for point in transit.path][::-1]
    path, airframe = list(dict.fromkeys(min(onward, back, key=_length_m))), problem.airframe
    wind = wind_at(problem.weather_at(sortie.visits[visit].arrive.timestamp()), sortie.height_m) or CALM
    level_s = abs(home.height_m - sortie.height_m) / airframe.sink_m_s
    passing_s = list(accumulate(legs_s(airframe, path, wind), initial=level_s))
    transit = Transit(path=path, height_m=home.height_m, passing_s=passing_s)
    return transit, math.ceil(passing_s[-1] + home.height_m / airframe.sink_m_s)


def legs_s(airframe: Airframe, path: Sequence[Point], wind: Wind) -> Iterator[float]:
    """Yield the time that each leg of a path takes at the cruising airspeed."""
    for step in (_step_m(*leg) for leg in pairwise(path)):
        track_deg = math.degrees(math.atan2(step.real, step.imag))
        yield abs(step) / max(_LEAST_HEADWAY_M_S, ground_speed_m_s(airframe.cruise_m_s, wind, track_deg))


def in_the_way(cut: Sequence[Sortie], others: Sequence[Sortie]) -> list[Sortie]:
    """Return the other sorties that would come too close to a drone which leaves early."""
    airspace, to_metres = Airspace(), Chart(np.array(cut[0].path[:1]), 0).to_metres
    for sortie in cut:
        *_, home = passages(sortie, to_metres, is_cut_short=True)
        airspace.book(home.moves, home.set_off_s, slack_s=home.slack_s)
    return [
        other
        for other in others
        if any(
            clash.since_s < each.set_off_s < clash.until_s
            for each in passages(other, to_metres, is_cut_short=False)
            for clash in airspace.clashes(each.moves, (each.set_off_s, each.set_off_s))
        )
    ]


def _step_m(start: Point, end: Point) -> complex:
    """Return metres east, and metres north as the imaginary part, over the short way that a drone flies."""
    east_deg = ((end[0] - start[0] + 180) % 360 - 180) * math.cos(math.radians(start[1]))
    return _M_PER_DEG * complex(east_deg, end[1] - start[1])


def _length_m(path: Sequence[Point]) -> float:
    return sum(abs(_step_m(*leg)) for leg in pairwise(path))
