"""When a site was watched: while a vehicle that passed it would have been counted."""

from collections.abc import Sequence

import numpy as np
import shapely

from cgrdqn.counting.joining import LONGEST_GAP_S
from cgrdqn.counting.legs import Layout
from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.arrays import Floats
from cgrdqn.model.plane import on_plane
from cgrdqn.model.site import Site

_PROBES_M = np.array([0, 8, 20, 30, 45, 60, 80])
"""The points along each leg at which footprints are tested. The first two must be covered."""
_FAST_M_S = 14


def watched_spans(site: Site, layout: Layout, island_m: float, watches: Sequence[TimedWatch]) -> Floats:
    """Return (n, 2) the starts and ends of the spans in which the drones together covered the junction.

    A gap is bridged if a fast vehicle would be in view both before and after it.
    """
    if not watches:
        return np.zeros((0, 2))
    probes = layout.centre + (island_m + _PROBES_M[:, None]) * layout.outward
    footprints = dict[tuple[tuple[float, float], ...], int]()
    footprint = [footprints.setdefault(timed.watch.footprint, len(footprints)) for timed in watches]
    corners = on_plane(site, np.array([corner for each in footprints for corner in each]))
    owner = np.repeat(np.arange(len(footprints)), [len(each) for each in footprints])
    shapes = shapely.polygons(shapely.linearrings(corners.real, corners.imag, indices=owner))
    covers = shapely.contains_xy(np.asarray(shapes)[:, None, None], probes.real, probes.imag)[footprint]

    times_s = np.round([(timed.start_s, timed.end_s) for timed in watches], 3)
    edges_s = np.unique(times_s)
    change = np.zeros((len(edges_s), *probes.shape), np.int64)
    np.add.at(change, np.searchsorted(edges_s, times_s[:, 0]), covers)
    np.subtract.at(change, np.searchsorted(edges_s, times_s[:, 1]), covers)
    rings = np.cumprod(np.cumsum(change, axis=0)[:-1].all(axis=2), axis=1).sum(axis=1)
    watched = np.flatnonzero(rings >= 2)
    if not len(watched):
        return np.zeros((0, 2))
    start_s, end_s, view_m = edges_s[watched], edges_s[watched + 1], _PROBES_M[rings[watched] - 1]
    crossing_s = np.minimum((view_m[:-1] + view_m[1:]) / _FAST_M_S, LONGEST_GAP_S - 2)
    is_break = start_s[1:] - end_s[:-1] > crossing_s
    return np.column_stack([start_s[np.append(True, is_break)], end_s[np.append(is_break, True)]])
