"""What the drones saw, as arrays on a site's plane."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.plane import Points, on_plane
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.vehicles import VEHICLE_CLASSES
from cgrdqn.protocol.counting.tracks import Watch

BEYOND_RADIUS_M = 200
"""Vehicles are followed this far outside a site's radius, for its queues."""
_PAUSE_S = 0.5


@dataclass(frozen=True)
class TimedWatch:
    source: str
    """Names a drone and its boot, whose track ids are unique until its watches pause."""
    start_s: float
    """Unix time."""
    watch: Watch

    @property
    def end_s(self) -> float:
        return self.start_s + self.watch.duration_s

    @cached_property
    def points(self) -> Floats:
        """(n, 3) seconds since the start, latitude and longitude, track after track."""
        points = chain.from_iterable(track.points for track in self.watch.tracks)
        return np.fromiter(chain.from_iterable(points), float).reshape(-1, 3)


@dataclass(frozen=True)
class Sightings:
    """P positions of vehicles near a site, in any order."""

    track: Ints
    source: Ints
    """Two tracks that one source holds at once are two vehicles."""
    vehicle_class: Ints
    """Indexes VEHICLE_CLASSES."""
    time_s: Floats
    at: Points

    def __getitem__(self, which: Ints | slice) -> "Sightings":
        return Sightings(*(column[which] for column in vars(self).values()))

    def near(self, site: WatchedSite) -> "Sightings":
        return self[np.flatnonzero(np.abs(self.at) <= site.radius_m + BEYOND_RADIUS_M)]


def sightings_in(site: WatchedSite, watches: Sequence[TimedWatch]) -> Sightings:
    # Numbered by name, so that the order in which uploads arrived does not matter.
    watches = sorted(watches, key=lambda timed: (timed.source, timed.start_s))
    sources, tracks = dict[str, int](), dict[tuple[int, int], int]()
    # A tracker that was switched off may start its ids again.
    runs = np.cumsum(
        [0, *(a.source != b.source or b.start_s - a.end_s > _PAUSE_S for a, b in pairwise(watches))]
    )
    rows = [
        (
            tracks.setdefault((run, track.id), len(tracks)),
            sources.setdefault(timed.source, len(sources)),
            VEHICLE_CLASSES.index(track.vehicle_class),
            len(track.points),
        )
        for run, timed in zip(runs.tolist(), watches, strict=False)
        for track in timed.watch.tracks
    ]
    labels = np.array(rows, np.int64).reshape(-1, 4)
    track, source, vehicle_class = labels[:, :3].repeat(labels[:, 3], axis=0).T
    points = np.concatenate([np.zeros((0, 3)), *(timed.points for timed in watches)])
    start_s = np.repeat([timed.start_s for timed in watches], [len(timed.points) for timed in watches] or 0)
    at = on_plane(site, points[:, 1:])
    return Sightings(track, source, vehicle_class, start_s + points[:, 0], at).near(site)
