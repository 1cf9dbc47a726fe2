"""One sortie in the air: where the aircraft is, and the power that it takes to keep to its times."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cgrdqn.model.energy import Airframe
from cgrdqn.model.geodesy import offsets_m
from cgrdqn.protocol.flying.flights import EarlyCause, Phase
from cgrdqn.protocol.flying.sorties import Sortie, Visit

_AIRSPEEDS_M_S, _POWERS = (0, 9, 13, 15, 25), (1, 0.945, 1.023, 1.168, 2.2)
"""Mean power of a Matrice 100 by airspeed, relative to the hover. The last point is extrapolated."""
_CLIMBING_PER_M_S, _DESCENDING = 0.061, 0.97
_TOP_SPEED = 1.25
"""As a multiple of the cruising airspeed."""
_FLARE_M, _FLARE_M_S = 6, 0.7
"""A landing's last few metres are slow."""
_LEAST_HEADWAY_M_S = 1


class _Waypoint(NamedTuple):
    place: complex
    """Metres east of the dock, and north as the imaginary part."""
    height_m: float
    due_s: float = 0
    visit: Visit | None = None


class Stay(NamedTuple):
    visit: Visit
    since_s: float
    until_s: float


class Flight:
    def __init__(self, sortie: Sortie, airframe: Airframe, launch_s: float) -> None:
        self.sortie, self.launch_s, self._airframe = sortie, launch_s, airframe
        self._route, self._next = _route(sortie), 0
        self._along_m = list(
            accumulate((abs(b.place - a.place) for a, b in pairwise(self._route)), initial=0.0)
        )
        self.place, self.height_m, self.velocity_m_s = 0j, 0.0, 0j
        self._arrived_s: float | None = None
        self.stays: tuple[Stay, ...] = ()
        self.early: EarlyCause | None = None
        self.energy_wh = 0.0

    @property
    def has_landed(self) -> bool:
        return self._next == len(self._route)

    @property
    def phase(self) -> Phase:
        if self._arrived_s is not None:
            return "on_station"
        return "returning" if self.early or len(self.stays) == len(self.sortie.visits) else "outbound"

    def home_s(self, wind_m_s: float) -> float:
        """Return how long the way home would take, against this wind."""
        headway_m_s = max(_LEAST_HEADWAY_M_S, _TOP_SPEED * self._airframe.cruise_m_s - wind_m_s)
        return (
            min(self._ways_m()) / headway_m_s
            + self.height_m / self._airframe.sink_m_s
            + _FLARE_M / _FLARE_M_S
        )

    def turn_home(self, now_s: float, cause: EarlyCause) -> None:
        """Go back along the path, or on along it without stopping, whichever is shorter."""
        route, (back_m, onward_m) = self._route, self._ways_m()
        is_last = self._arrived_s is not None and len(self.stays) + 1 == len(self.sortie.visits)
        way = route[self._next :] if is_last or onward_m <= back_m else route[: self._next][::-1]
        layer_m = self.sortie.transits[-1].height_m if self._next else self.height_m
        self._end_stay(now_s)
        places = [self.place, *(point.place for point in way), 0j]
        self._route = [*(_Waypoint(place, layer_m) for place in places), *_landing(layer_m)]
        self._next, self.early = 0, cause

    def fly(self, now_s: float, most_s: float, wind_m_s: complex) -> tuple[float, float]:
        """Fly until the next waypoint at most. Return the time taken, and the power relative to the hover."""
        point, hover = self._route[self._next], _power(abs(wind_m_s))
        self.velocity_m_s = 0j
        if step := point.place - self.place:
            speed_m_s = self._ground_speed_m_s(step, point.due_s - now_s, wind_m_s)
            self.velocity_m_s, seconds = speed_m_s * step / abs(step), abs(step) / speed_m_s
            self.place = point.place if seconds <= most_s else self.place + most_s * self.velocity_m_s
            return min(seconds, most_s), _power(abs(self.velocity_m_s - wind_m_s))
        if rise_m := point.height_m - self.height_m:
            sink_m_s = self._airframe.sink_m_s if point.height_m else min(_FLARE_M_S, self._airframe.sink_m_s)
            rate_m_s = self._airframe.climb_m_s if rise_m > 0 else -sink_m_s
            seconds = rise_m / rate_m_s
            self.height_m = point.height_m if seconds <= most_s else self.height_m + most_s * rate_m_s
            return min(
                seconds, most_s
            ), hover + _CLIMBING_PER_M_S * rate_m_s if rise_m > 0 else hover * _DESCENDING
        if point.visit:
            self._arrived_s = self._arrived_s or now_s
            if (left_s := point.visit.leave.timestamp() - now_s) > 0:
                return min(left_s, most_s), hover
            self._end_stay(now_s)
        self._next += 1
        return 0, hover

    def _end_stay(self, now_s: float) -> None:
        if self._arrived_s is not None and (visit := self._route[self._next].visit):
            self.stays, self._arrived_s = (*self.stays, Stay(visit, self._arrived_s, now_s)), None

    def _ways_m(self) -> tuple[float, float]:
        """Return the length of the path behind it, and of that ahead."""
        back_m = self._along_m[self._next] - abs(self._route[self._next].place - self.place)
        return back_m, self._along_m[-1] - back_m

    def _ground_speed_m_s(self, step: complex, due_in_s: float, wind_m_s: complex) -> float:
        """Return the speed that keeps to the time, as far as the top airspeed allows."""
        along = wind_m_s * step.conjugate() / abs(step)
        fastest_m_s = along.real + math.sqrt(
            max(0, (_TOP_SPEED * self._airframe.cruise_m_s) ** 2 - along.imag**2)
        )
        return min(max(_LEAST_HEADWAY_M_S, fastest_m_s), abs(step) / due_in_s if due_in_s > 0 else math.inf)


def _power(airspeed_m_s: float) -> float:
    return float(np.interp(airspeed_m_s, _AIRSPEEDS_M_S, _POWERS))


def _landing(from_m: float) -> list[_Waypoint]:
    return [_Waypoint(0j, min(from_m, _FLARE_M)), _Waypoint(0j, 0)]


def _route(sortie: Sortie) -> list[_Waypoint]:
    route, dock = list[_Waypoint](), np.array(sortie.path[0][::-1])
    departures = (sortie.launch, *(visit.leave for visit in sortie.visits))
    for transit, set_off, visit in zip(sortie.transits, departures, (*sortie.visits, None), strict=True):
        places = [
            complex(east, north) for north, east in offsets_m(dock, np.array(transit.path)[:, ::-1]).tolist()
        ]
        passing_s = transit.passing_s or [0] * len(places)
        for place, after_s in zip(places, passing_s, strict=True):
            route.append(_Waypoint(place, transit.height_m, set_off.timestamp() + after_s))
        route += (
            [_Waypoint(places[-1], sortie.height_m, visit=visit)] if visit else _landing(transit.height_m)
        )
    return route
