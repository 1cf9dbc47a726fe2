"""Counts a file of tracks, a bin at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import shapely

from cgrdqn.counting.proposals import ends_of, legs_from
from cgrdqn.counting.tally import bin_of
from cgrdqn.counting.vehicles import Vehicle, vehicles_in
from cgrdqn.counting.watches import BEYOND_RADIUS_M, Sightings
from cgrdqn.counting.windows import count_vehicles
from cgrdqn.inputs.tracks.reader import Tracks, longest_wait_s
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import Places
from cgrdqn.model.plane import Points, on_plane
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.vehicles import VEHICLE_CLASSES, class_of
from cgrdqn.protocol.counting.counts import BIN_S, CountBin

_CONTEXT_S = 300
_MISPLACED_M = 20
"""A site may lie this far from the ground that its vehicles drive over."""


@dataclass(frozen=True)
class CountedSite:
    site: WatchedSite
    """With proposed legs, if it had none."""
    bins: list[CountBin]
    """Those in which it was watched at all. None are, if no vehicle shows where its legs are."""
    is_seen: bool = True
    """Whether any track comes near it."""


def count_recording(tracks: Tracks, sites: Sequence[WatchedSite], time_s: Floats) -> Iterator[CountedSite]:
    """Yield each site's counts. `time_s` is each sample's Unix time."""
    classes = np.array([VEHICLE_CLASSES.index(class_of(kind)) for kind in tracks.kinds])
    places = Places(tracks.position)
    simulated_s = np.array([tracks.span_s]) + (time_s[0] - tracks.clock_s[0])
    for site in sites:
        centre = Places(np.array([[site.lat, site.lon]])).tree.data[0]
        near: Ints = np.array(places.tree.query_ball_point(centre, site.radius_m + BEYOND_RADIUS_M), np.int64)
        near = near[np.argsort(time_s[near], kind="stable")]
        track, at = tracks.vehicle[near], on_plane(site, tracks.position[near])
        seen = Sightings(track, np.zeros_like(track), classes[track], time_s[near], at)
        if not len(near):
            yield CountedSite(site, [], is_seen=False)
        elif tracks.clock == "simulation":
            yield _counted(site, seen, simulated_s)
        else:
            yield _counted(site, seen, _filmed_s(seen, tracks.step_s))


def _filmed_s(seen: Sightings, step_s: float) -> Floats:
    """Return (n, 2) the unbroken spans of a recording that show the site itself."""
    breaks = np.flatnonzero(np.diff(seen.time_s) > longest_wait_s(step_s)) + 1
    spans_s = [
        (time_s[0], time_s[-1] + step_s)
        for time_s, at in zip(np.split(seen.time_s, breaks), np.split(seen.at, breaks), strict=True)
        if _shows_site(at)
    ]
    return np.array(spans_s, float).reshape(-1, 2)


def _shows_site(at: Points) -> bool:
    """A file has no footprints, so the ground in view is taken as the convex hull of its positions."""
    if len(at) < 2:
        return False
    hull = shapely.LineString(np.column_stack([at.real, at.imag])).convex_hull
    return bool(hull.distance(shapely.Point(0, 0)) <= _MISPLACED_M)


def _bin_starts(watched_s: Floats) -> list[int]:
    bins = {
        number for start, end in watched_s / BIN_S for number in range(int(start // 1), int(-(-end // 1)))
    }
    return [number * BIN_S for number in sorted(bins)]


def _counted(site: WatchedSite, seen: Sightings, watched_s: Floats) -> CountedSite:
    def vehicles_around(start_s: float) -> list[Vehicle]:
        around_s = start_s - _CONTEXT_S, start_s + BIN_S + _CONTEXT_S
        return vehicles_in(seen[slice(*np.searchsorted(seen.time_s, around_s))])

    def first_seen_in(start_s: float) -> list[Vehicle]:
        return [each for each in vehicles_around(start_s) if start_s <= each.time_s[0] < start_s + BIN_S]

    starts_s = _bin_starts(watched_s)
    if not site.legs:
        ends = [end for start_s in starts_s for end in ends_of(site, first_seen_in(start_s))]
        site = site.model_copy(update={"legs": legs_from(site, ends)})
    bins = []
    for start_s in starts_s if site.legs else ():
        tally = count_vehicles(site, vehicles_around(start_s), watched_s, start_s, start_s + BIN_S)
        if tally.watched_s:
            bins.append(bin_of(site.id, datetime.fromtimestamp(start_s, UTC), [tally]))
    return CountedSite(site, bins)
