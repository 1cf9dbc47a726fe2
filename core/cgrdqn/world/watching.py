"""What a world's sensing drones would upload for counting."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import Places, earth_centred
from cgrdqn.protocol.counting.tracks import Watch
from cgrdqn.world.tracker import FRAMES_PER_POINT, Tracker, TrackNoise
from cgrdqn.world.vehicles.truth import LocalMap, Paths
from cgrdqn.world.world import SlotResult, World

WATCH_S = 10
_FOOTPRINT_SIGMAS = 1.5
"""A footprint's radius, in widths of the sensing model. Quality at its rim is a third of that below."""
_CORNERS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_OUTLINE = np.column_stack([np.cos(_CORNERS), np.sin(_CORNERS)])
_DETOUR_M = 50
_SLACK_M = 100
"""More than the roads reach beyond a site's radius."""


class DroneWatch(NamedTuple):
    drone: int
    start_s: float
    """Since the episode began."""
    watch: Watch


class _Look(NamedTuple):
    """N drones in one slot, or in one part of a long slot."""

    start_s: float
    position: Floats
    strength: Floats
    """(N, 2) each sensor's quality straight below. 0 if it is off or not carried."""


class Watching:
    """Turns slots into watches of up to `WATCH_S`. With `sites`, only for the drones that may see those."""

    def __init__(
        self, world: World, noise: TrackNoise | None = None, sites: Sequence[int] | None = None
    ) -> None:
        self._world, self._noise = world, noise or TrackNoise()
        placement, sensing = world.placement, world.scenario.sensing
        self._sigma_m = np.array([sensing.sigma_rgb_m, sensing.sigma_lidar_m])
        self._fidelity = np.array([0, *sensing.fidelity])
        self._reach_m = _FOOTPRINT_SIGMAS * (self._sigma_m * placement.sensors).max(axis=1)
        self._sites = np.arange(len(placement.sites)) if sites is None else np.array(sites)
        radius_m = np.array([placement.sites[site].radius_m for site in self._sites])
        gap_m = Places(placement.site_position[self._sites]).distances_m(placement.station) - radius_m
        gap_m -= self._reach_m[:, None] + placement.circle_radius_m
        if world.airfield:  # Any drone may be sent to any site.
            gap_m[:] = -np.inf
        self._may_see = gap_m < _SLACK_M
        self._is_wanted = (gap_m < 0).any(axis=1) | (sites is None)
        self._parts = ceil(world.scenario.slot_s / WATCH_S)
        self._look_s = world.scenario.slot_s / self._parts
        self._looks: list[_Look] = []
        self._trackers: dict[int, Tracker] = {}

    def add(self, result: SlotResult) -> Iterator[DroneWatch]:
        """Take the next slot, and yield the watches that it completes."""
        state = result.state
        scale = self._fidelity[result.sensing] * state.fitness * self._is_wanted
        strength = scale[:, None] * state.confidence * state.drones.sensors
        for part in range(self._parts):
            start_s = (result.slot * self._parts + part) * self._look_s
            self._looks.append(_Look(start_s, state.drones.position, strength))
            if (len(self._looks) + 1) * self._look_s > WATCH_S:
                yield from self.flush()

    def flush(self) -> Iterator[DroneWatch]:
        """Yield the watches of the slots taken so far."""
        looks, self._looks = self._looks, []
        if not looks:
            return
        position = np.stack([look.position for look in looks], axis=1)
        strength = np.stack([look.strength for look in looks], axis=1)
        is_on: Bools = strength.max(axis=2) > 0
        frames = FRAMES_PER_POINT * max(1, round(self._look_s))
        offsets_s = ((np.arange(len(looks) * frames) + 0.5) * self._look_s / frames).round(3)
        sites = self._sites[self._may_see[is_on.any(axis=1)].any(axis=0)].tolist()
        paths = self._world.vehicles.paths(looks[0].start_s + offsets_s, sites)
        nearby = _Nearby(paths)
        earlier, self._trackers = self._trackers, {}
        for drone, first, end in _runs(is_on):
            start_s, span = looks[first].start_s, slice(first * frames, end * frames)
            if first or not (tracker := earlier.get(drone)):
                rng = np.random.default_rng([self._world.seed, drone, round(start_s * 1000), 9])
                tracker = Tracker(self._noise, rng)
            if end == len(looks):
                self._trackers[drone] = tracker
            middle, reach_m = position[drone, (first + end) // 2], float(self._reach_m[drone])
            local, near = LocalMap(middle), nearby.of(middle, reach_m, span)
            in_frames = (column[drone, first:end].repeat(frames, axis=0) for column in (position, strength))
            chance = self._chance(local.metres(near.position), local, reach_m, *in_frames)
            watch = Watch(
                duration_s=round((end - first) * self._look_s, 3),
                footprint=local.position(reach_m * _OUTLINE).round(7).tolist(),
                tracks=tracker.follow(near, chance, start_s, offsets_s[: chance.shape[1]], local, reach_m),
            )
            yield DroneWatch(drone, start_s, watch)

    def _chance(
        self, place_m: Floats, local: LocalMap, reach_m: float, drone: Floats, strength: Floats
    ) -> Floats:
        """Return (V, F) the chance that any sensor detects each vehicle: 0 outside the footprint."""
        north_m, east_m = np.moveaxis(place_m - local.metres(drone), -1, 0)
        missed = np.ones(north_m.shape)
        for sigma_m, below in zip(self._sigma_m, strength.T, strict=True):
            missed *= 1 - below * np.exp(-(north_m**2 + east_m**2) / (2 * sigma_m**2))
        return np.where(place_m[..., 0] ** 2 + place_m[..., 1] ** 2 <= reach_m**2, 1 - missed, 0)


class _Nearby:
    """Finds the vehicles that may come within reach of a place, by where each was first and last."""

    def __init__(self, paths: Paths) -> None:
        is_present = ~np.isnan(paths.position[..., 0])
        self._paths, self._rows = paths, np.flatnonzero(is_present.any(axis=1))
        first, last = is_present[self._rows].argmax(axis=1), -1 - is_present[self._rows, ::-1].argmax(axis=1)
        self._first_m, self._last_m = (
            earth_centred(paths.position[self._rows, end]) for end in (first, last)
        )
        self._half_way_m = np.linalg.norm(self._last_m - self._first_m, axis=1) / 2

    def of(self, place: Floats, reach_m: float, frames: slice) -> Paths:
        paths, here_m = self._paths, earth_centred(place[None])
        distance_m = np.minimum(cdist(here_m, self._first_m), cdist(here_m, self._last_m))[0]
        near = self._rows[distance_m < np.maximum(reach_m + _DETOUR_M, np.hypot(reach_m, self._half_way_m))]
        return Paths(paths.id[near], paths.vehicle_class[near], paths.position[near, frames])


def _runs(is_on: Bools) -> Iterator[tuple[int, int, int]]:
    """Yield the row, start and end of each run of true values."""
    row, edge = np.nonzero(np.diff(is_on, prepend=False, append=False))
    yield from zip(row[::2].tolist(), edge[::2].tolist(), edge[1::2].tolist(), strict=True)
