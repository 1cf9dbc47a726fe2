"""Counts a file of tracks, a bin at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from cgrdqn.counting.proposals import ends_of, legs_from
from cgrdqn.counting.tally import bin_of
from cgrdqn.counting.vehicles import Vehicle, vehicles_in
from cgrdqn.counting.watches import BEYOND_RADIUS_M, Sightings
from cgrdqn.counting.windows import count_vehicles
from cgrdqn.inputs.tracks.reader import Tracks
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import Places
from cgrdqn.model.plane import on_plane
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.vehicles import VEHICLE_CLASSES, class_of
from cgrdqn.protocol.counts import BIN_S, CountBin

_CONTEXT_S = 300


@dataclass(frozen=True)
class CountedSite:
    site: WatchedSite
    """With proposed legs, if it had none."""
    bins: list[CountBin]
    """Those in which it was watched at all. None are, if no vehicle shows where its legs are."""
    is_seen: bool = True
    """Whether any track comes near it."""


def count_recording(
    tracks: Tracks, sites: Sequence[WatchedSite], time_s: Floats, watched_s: Floats
) -> Iterator[CountedSite]:
    """Yield each site's counts. `time_s` is each sample's Unix time, and `watched_s` (n, 2) the spans."""
    classes = np.array([VEHICLE_CLASSES.index(class_of(kind)) for kind in tracks.kinds])
    places, starts_s = Places(tracks.position), _bin_starts(watched_s)
    for site in sites:
        centre = Places(np.array([[site.lat, site.lon]])).tree.data[0]
        near: Ints = np.array(places.tree.query_ball_point(centre, site.radius_m + BEYOND_RADIUS_M), np.int64)
        near = near[np.argsort(time_s[near], kind="stable")]
        track, at = tracks.vehicle[near], on_plane(site, tracks.position[near])
        seen = Sightings(track, np.zeros_like(track), classes[track], time_s[near], at)
        yield _counted(site, seen, starts_s, watched_s) if len(near) else CountedSite(site, [], is_seen=False)


def _bin_starts(watched_s: Floats) -> list[int]:
    bins = {
        number for start, end in watched_s / BIN_S for number in range(int(start // 1), int(-(-end // 1)))
    }
    return [number * BIN_S for number in sorted(bins)]


def _counted(site: WatchedSite, seen: Sightings, starts_s: list[int], watched_s: Floats) -> CountedSite:
    def vehicles_around(start_s: float, context_s: float) -> list[Vehicle]:
        return vehicles_in(
            seen[slice(*np.searchsorted(seen.time_s, [start_s - context_s, start_s + BIN_S + context_s]))]
        )

    if not site.legs:
        ends = [end for start_s in starts_s for end in ends_of(site, vehicles_around(start_s, 0))]
        site = site.model_copy(update={"legs": legs_from(site, ends)})
    bins = []
    for start_s in starts_s if site.legs else ():
        tally = count_vehicles(
            site, vehicles_around(start_s, _CONTEXT_S), watched_s, start_s, start_s + BIN_S
        )
        if tally.watched_s:
            bins.append(bin_of(site.id, datetime.fromtimestamp(start_s, UTC), [tally]))
    return CountedSite(site, bins)
