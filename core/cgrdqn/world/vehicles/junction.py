"""One simulated junction's vehicles, drawn a few minutes at a time as they are asked for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.vehicles import VEHICLE_CLASSES, VehicleClass
from cgrdqn.world.vehicles.layout import Lane
from cgrdqn.world.vehicles.queue import Queue
from cgrdqn.world.vehicles.truth import Passage

_SHARE_AND_SPACING_M: dict[VehicleClass, tuple[float, float]] = {
    "car": (0.87, 7),
    "truck": (0.07, 12),
    "bus": (0.02, 14),
    "motorcycle": (0.04, 5),
}
_CLASSES = np.array([VEHICLE_CLASSES.index(name) for name in _SHARE_AND_SPACING_M])
_SHARES, _SPACING_M = np.array(list(_SHARE_AND_SPACING_M.values())).T
_WARM_UP_S = 150
_BATCH_S, _FLOW_STEP_S = 300, 15
_KEPT_S = 300
"""Vehicles that left longer ago are forgotten, and drawn again from the start if they are asked for."""
_LANES_APART_M = 100_000
"""Every lane's progress is shifted by a multiple of this, so that one interpolation serves them all."""


class _Trips(NamedTuple):
    """V vehicles, each with room for K stops."""

    number: Ints
    vehicle_class: Ints
    lane: Ints
    due_s: Floats
    crosses_s: Floats
    stops: Floats
    """(V, K, 2) as in `Trip`, padded with stops that are infinitely far ahead."""

    def where(self, kept: Bools) -> "_Trips":
        return _Trips._make(column[kept] for column in self)


class Junction:
    """Poisson arrivals at the site's flow, queued in their lanes. No answer depends on earlier questions."""

    _kept_since_s: float

    def __init__(self, lanes: Sequence[Lane], flow_vph: Callable[[float], float], seed: list[int]) -> None:
        self.lanes, self._flow_vph, self._seed = lanes, flow_vph, seed
        self._speed_m_s = np.array([lane.speed_m_s for lane in lanes])
        self._first_m, self._last_m = np.array([lane.progress_m[[0, -1]] for lane in lanes]).T
        self._centre_s = np.array([lane.centre_m for lane in lanes]) / self._speed_m_s
        self._before_s, self._after_s = -self._first_m / self._speed_m_s, self._last_m / self._speed_m_s
        self._route_m = np.concatenate([lane.route_m for lane in lanes])
        self._progress_m = np.concatenate(
            [lane.progress_m + _LANES_APART_M * n for n, lane in enumerate(lanes)]
        )
        self._restart()

    def paths(self, times_s: Floats) -> tuple[Ints, Ints, Floats]:
        """Return the vehicles' numbers and classes, and (V, F, 2) metres north and east, or NaN."""
        trips = self._on_the_road(times_s[0], times_s[-1])
        lane = trips.lane[:, None]
        progress_m = self._speed_m_s[lane] * (times_s - trips.due_s[:, None])
        for at_m, until_s in trips.stops.transpose(1, 2, 0)[..., None]:
            progress_m = np.minimum(progress_m, at_m + self._speed_m_s[lane] * (times_s - until_s).clip(0))
        place_m = np.interp(progress_m + _LANES_APART_M * lane, self._progress_m, self._route_m)
        north_east_m = np.stack([place_m.real, place_m.imag], axis=-1)
        north_east_m[(progress_m < self._first_m[lane]) | (progress_m > self._last_m[lane])] = np.nan
        return trips.number, trips.vehicle_class, north_east_m

    def passages(self, since_s: float, until_s: float) -> list[Passage]:
        trips = self._on_the_road(since_s, until_s)
        times_s = trips.crosses_s + self._centre_s[trips.lane]
        return sorted(
            Passage(time_s, self.lanes[lane].from_deg, self.lanes[lane].to_deg, VEHICLE_CLASSES[kind])
            for time_s, lane, kind in zip(times_s.tolist(), trips.lane, trips.vehicle_class, strict=True)
            if since_s <= time_s < until_s
        )

    def _on_the_road(self, since_s: float, until_s: float) -> _Trips:
        if since_s < self._kept_since_s:
            self._restart()
        while self._drawn_until_s < until_s + self._before_s.max():
            self._kept_since_s = max(self._kept_since_s, since_s - _KEPT_S)
            self._trips = _joined(self._between(self._kept_since_s, np.inf), self._draw())
        return self._between(since_s, until_s)

    def _between(self, since_s: float, until_s: float) -> _Trips:
        trips = self._trips
        has_come = trips.due_s - self._before_s[trips.lane] <= until_s
        return trips.where(has_come & (trips.crosses_s + self._after_s[trips.lane] >= since_s))

    def _restart(self) -> None:
        self._rng = np.random.default_rng(self._seed)
        self._queues = [Queue(lane.signal, lane.speed_m_s, -lane.progress_m[0]) for lane in self.lanes]
        self._drawn, self._drawn_until_s = 0, float(-_WARM_UP_S)
        self._kept_since_s = -np.inf
        self._trips = self._draw()

    def _draw(self) -> _Trips:
        """Return the next batch of vehicles."""
        rng, steps_s = self._rng, self._drawn_until_s + np.arange(0, _BATCH_S, _FLOW_STEP_S)
        flow_vph = np.array([self._flow_vph(step_s + _FLOW_STEP_S / 2) for step_s in steps_s])
        due_s = steps_s.repeat(rng.poisson(flow_vph * _FLOW_STEP_S / 3600))
        due_s = np.sort(due_s + rng.uniform(0, _FLOW_STEP_S, len(due_s)))
        lane = rng.choice(len(self.lanes), len(due_s), p=[lane.share for lane in self.lanes])
        kind = rng.choice(len(_SHARES), len(due_s), p=_SHARES)
        arrivals = zip(lane.tolist(), due_s.tolist(), _SPACING_M[kind].tolist(), strict=True)
        joined = [self._queues[index].join(time_s, spacing_m) for index, time_s, spacing_m in arrivals]
        came, trips = np.flatnonzero([trip is not None for trip in joined]), list(filter(None, joined))
        most = max((len(trip.stops) for trip in trips), default=0)
        stops = np.array([trip.stops + [(np.inf, 0)] * (most - len(trip.stops)) for trip in trips])
        stops, number = stops.reshape(len(trips), most, 2), self._drawn + came
        self._drawn, self._drawn_until_s = self._drawn + len(due_s), self._drawn_until_s + _BATCH_S
        due_s, crosses_s = np.array([(trip.due_s, trip.crosses_s) for trip in trips]).reshape(-1, 2).T
        return _Trips(number, _CLASSES[kind[came]], lane[came], due_s, crosses_s, stops)


def _joined(first: _Trips, second: _Trips) -> _Trips:
    stops = np.zeros(
        (len(first.stops) + len(second.stops), max(first.stops.shape[1], second.stops.shape[1]), 2)
    )
    stops[..., 0] = np.inf
    stops[: len(first.stops), : first.stops.shape[1]] = first.stops
    stops[len(first.stops) :, : second.stops.shape[1]] = second.stops
    columns = (np.concatenate(pair) for pair in zip(first[:-1], second[:-1], strict=True))
    return _Trips._make([*columns, stops])
