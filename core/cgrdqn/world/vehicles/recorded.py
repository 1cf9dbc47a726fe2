"""Recorded vehicles, played from some moment of their file."""

from collections.abc import Sequence
from functools import cached_property
from math import floor

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.vehicles import VEHICLE_CLASSES, class_of
from cgrdqn.world.placement import Placement
from cgrdqn.world.track_replay import TrackReplay
from cgrdqn.world.vehicles.truth import LocalMap, Passage, Paths

_THROUGH_SHARE = 0.5
"""A vehicle passes a site if it comes from outside its radius, to within this share of it, and leaves."""


class RecordedVehicles:
    def __init__(self, replay: TrackReplay, placement: Placement, from_s: float) -> None:
        self._replay, self._placement, self._from_s = replay, placement, from_s
        self._passages: dict[int, list[Passage]] = {}

    def present(self, time_s: float) -> tuple[Ints, Floats, Ints]:
        vehicles = self._replay.vehicles(self._from_s + time_s)
        return vehicles.id, vehicles.position, vehicles.site

    def paths(self, times_s: Floats, sites: Sequence[int]) -> Paths:
        frames = [self._replay.moving(self._from_s + time_s) for time_s in times_s.tolist()]
        ids = np.unique(np.concatenate([present for present, _, _ in frames]))
        position = np.full((len(ids), len(times_s), 2), np.nan)
        for frame, (present, places, _) in enumerate(frames):
            position[np.searchsorted(ids, present), frame] = places
        return Paths(ids, self._classes[ids % len(self._classes)], position)

    def passages(self, site: int, since_s: float, until_s: float) -> list[Passage]:
        if site not in self._passages:
            self._passages[site] = sorted(self._recorded_passages(site))
        duration_s = self._replay.tracks.duration_s
        first, last = (floor((self._from_s + time_s) / duration_s) for time_s in (since_s, until_s))
        return [
            passage._replace(time_s=time_s)
            for loop in range(first, last + 1)
            for passage in self._passages[site]
            if since_s <= (time_s := passage.time_s + loop * duration_s - self._from_s) < until_s
        ]

    @cached_property
    def _classes(self) -> Ints:
        return np.array([VEHICLE_CLASSES.index(class_of(kind)) for kind in self._replay.tracks.kinds])

    def _recorded_passages(self, site: int) -> list[Passage]:
        """Return one loop's passages. Bearings are those at which a vehicle entered and left the radius."""
        tracks, radius_m = self._replay.tracks, self._placement.sites[site].radius_m
        local = LocalMap(self._placement.site_position[site])
        distance_m = np.hypot(*local.metres(tracks.position).T)
        steps_in = (distance_m > radius_m) & (distance_m[tracks.following] <= radius_m)
        passages = []
        for before in np.flatnonzero(steps_in).tolist():
            nearest = sample = tracks.following[before]
            while distance_m[sample] <= radius_m and tracks.following[sample] != sample:
                sample = tracks.following[sample]
                nearest = sample if distance_m[sample] < distance_m[nearest] else nearest
            if distance_m[sample] > radius_m and distance_m[nearest] <= _THROUGH_SHARE * radius_m:
                from_deg, to_deg = local.bearings_deg(tracks.position[[before, sample]]).tolist()
                vehicle_class = VEHICLE_CLASSES[self._classes[tracks.vehicle[before]]]
                passages.append(Passage(float(tracks.time_s[nearest]), from_deg, to_deg, vehicle_class))
        return passages
