"""A simulated drone's tracker: true paths in, flawed tracks out. Every figure in `TrackNoise` is assumed."""

from dataclasses import dataclass
from math import exp, sqrt

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.vehicles import VEHICLE_CLASSES, VehicleClass
from cgrdqn.protocol.counting.tracks import MAX_TRACKS, Track
from cgrdqn.world.detection_noise import Noise
from cgrdqn.world.vehicles.truth import LocalMap, Paths

FRAMES_PER_POINT = 5
"""It looks five times a second, and reports a vehicle's first sighting in each second."""
_NEIGHBOURS_M = 8
_FALSE_POINTS = (1, 5)
_FALSE_SPEED_M_S = 1.5
_MISTAKEN_FOR: dict[VehicleClass, VehicleClass] = {"car": "truck", "bus": "truck", "bicycle": "motorcycle"}
"""Any other class is mistaken for a car."""
_Sighting = tuple[float, float, float]


@dataclass(frozen=True)
class TrackNoise:
    position_m: float = Noise.position_m
    """Each point's standard deviation, north and east."""
    pose_m: float = Noise.pose_m
    yaw_deg: float = 0.5
    """The standard deviations of the drone's own position and heading, which all of its points share."""
    drift_s: float = 60
    """The time constant of those two."""
    wrong_class: float = 0.05
    """The share of tracks."""
    false_per_s: float = 0.05
    lost_after_s: float = 2.5
    """A vehicle whose points are further apart than this gets a new id."""
    break_chance: float = 0.005
    swap_chance: float = 0.002
    """At each point, of a new id anyway, and of trading ids with a neighbour within 8 m."""


@dataclass
class _Followed:
    id: int
    vehicle_class: VehicleClass
    seen_s: float


class Tracker:
    """One drone's tracker from when it is switched on. Its ids count from 1."""

    def __init__(self, noise: TrackNoise, rng: np.random.Generator) -> None:
        self._noise, self._rng = noise, rng
        self._followed: dict[int, _Followed] = {}
        self._last_id = 0
        self._pose_error = rng.normal(size=3)

    def follow(
        self, paths: Paths, chance: Floats, start_s: float, offsets_s: Floats, local: LocalMap, reach_m: float
    ) -> tuple[Track, ...]:
        """Return the tracks of one watch, given (V, F) each vehicle's chance of being seen in each frame."""
        noise, rng = self._noise, self._rng
        vehicle, frame = _first_sightings(rng.random(chance.shape) < chance)
        true_m = local.metres(paths.position[vehicle, frame])
        seen = local.position(self._misplaced(true_m, offsets_s[frame], offsets_s[-1])).round(7)
        mishap = rng.random(len(vehicle))
        ids, kinds, second = paths.id[vehicle], paths.vehicle_class[vehicle], frame // FRAMES_PER_POINT
        found: dict[int, tuple[VehicleClass, list[_Sighting]]] = {}
        rows = zip(ids.tolist(), offsets_s[frame].tolist(), seen.tolist(), mishap.tolist(), strict=True)
        for row, (true_id, offset_s, (lat, lon), draw) in enumerate(rows):
            if draw > 1 - noise.swap_chance:
                near = (second == second[row]) & (np.hypot(*(true_m - true_m[row]).T) < _NEIGHBOURS_M)
                self._swap(true_id, ids[row + 1 :][near[row + 1 :]].tolist())
            held, now_s = self._followed.get(true_id), start_s + offset_s
            if not held or now_s - held.seen_s > noise.lost_after_s or draw < noise.break_chance:
                held = self._followed[true_id] = self._begin(VEHICLE_CLASSES[kinds[row]])
            held.seen_s = now_s
            found.setdefault(held.id, (held.vehicle_class, []))[1].append((offset_s, lat, lon))
        for _ in range(rng.poisson(noise.false_per_s * offsets_s[-1])):
            false = self._begin("car")
            found[false.id] = false.vehicle_class, self._false_points(offsets_s, local, reach_m)
        oldest_s = start_s + offsets_s[-1] - noise.lost_after_s
        self._followed = {
            true_id: held for true_id, held in self._followed.items() if held.seen_s >= oldest_s
        }
        # Checking every number would cost more than all of the above.
        return tuple(
            Track.model_construct(id=number, vehicle_class=vehicle_class, points=tuple(points))
            for number, (vehicle_class, points) in found.items()
        )[:MAX_TRACKS]

    def _begin(self, vehicle_class: VehicleClass) -> _Followed:
        self._last_id += 1
        if self._rng.random() < self._noise.wrong_class:
            vehicle_class = _MISTAKEN_FOR.get(vehicle_class, "car")
        return _Followed(self._last_id, vehicle_class, 0)

    def _swap(self, true_id: int, neighbours: list[int]) -> None:
        followed = self._followed
        if true_id in followed and (others := [other for other in neighbours if other in followed]):
            followed[true_id], followed[others[0]] = followed[others[0]], followed[true_id]

    def _misplaced(self, true_m: Floats, offsets_s: Floats, span_s: float) -> Floats:
        """Return (n, 2) the places with their errors. The pose's is an Ornstein-Uhlenbeck process."""
        noise, before = self._noise, self._pose_error
        kept = exp(-span_s / noise.drift_s)
        self._pose_error = kept * before + sqrt(1 - kept**2) * self._rng.normal(size=3)
        error = before + (self._pose_error - before) * (offsets_s / span_s)[:, None]
        turned_m = np.radians(noise.yaw_deg) * error[:, 2:] * true_m[:, ::-1] * (-1, 1)
        moved_m: Floats = true_m + turned_m + noise.pose_m * error[:, :2]
        return self._rng.normal(moved_m, noise.position_m, moved_m.shape)

    def _false_points(self, offsets_s: Floats, local: LocalMap, reach_m: float) -> list[_Sighting]:
        rng = self._rng
        times_s = offsets_s[rng.integers(len(offsets_s)) :: FRAMES_PER_POINT][: rng.integers(*_FALSE_POINTS)]
        spot_m = reach_m * sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        moved_m = (times_s - times_s[0])[:, None] * rng.normal(0, _FALSE_SPEED_M_S, 2)
        seen = local.position(
            rng.normal(moved_m + np.array([spot_m.real, spot_m.imag]), self._noise.position_m)
        )
        return [
            (time_s, lat, lon)
            for time_s, (lat, lon) in zip(times_s.tolist(), seen.round(7).tolist(), strict=True)
        ]


def _first_sightings(seen: Bools) -> tuple[Ints, Ints]:
    """Return the vehicle and frame of each first sighting in a second, second by second."""
    by_second = seen.reshape(len(seen), seen.shape[1] // FRAMES_PER_POINT, FRAMES_PER_POINT)
    second, vehicle = np.nonzero(by_second.any(axis=2).T)
    return vehicle, second * FRAMES_PER_POINT + by_second[vehicle, second].argmax(axis=1)
