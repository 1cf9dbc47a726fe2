"""Distances and offsets on the WGS84 ellipsoid. A position is a row of latitude, longitude."""

import numpy as np
from pyproj import Geod, Transformer
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats, Ints

MAX_PAIRS = 200_000
_FEW_PAIRS = 10_000
"""Up to this many, measuring every pair is quicker than building trees."""
_ELLIPSOID = Geod(ellps="WGS84")
_TO_EARTH_CENTRED = Transformer.from_pipeline("+proj=cart +ellps=WGS84")


class Places:
    """(n, 2) positions in a k-d tree, for repeated searches."""

    def __init__(self, positions: Floats) -> None:
        self.tree = _tree(positions)

    def distances_m(self, positions: Floats) -> Floats:
        """Return (k, n) distances from k positions. For small k it is much quicker than `pairs_within`."""
        return cdist(earth_centred(positions), self.tree.data)


def pairs_within(origins: Floats, targets: Floats, reach_m: float) -> tuple[Ints, Ints, Floats]:
    """Return the origin index, target index and distance of each pair in reach, by origin, then target.

    Distances are chords, which are within a millionth of the ground distance up to 30 km and need no
    special case at the poles or the antimeridian. An origin at NaN reaches nothing.
    """
    if len(origins) * len(targets) <= _FEW_PAIRS:
        points = earth_centred(np.concatenate([origins, targets]))
        distance_m = cdist(points[: len(origins)], points[len(origins) :])
        origin, target = np.nonzero(distance_m <= reach_m)
        return origin.copy(), target.copy(), distance_m[origin, target]
    placed = np.flatnonzero(~np.isnan(origins[:, 0]))
    here, there = _tree(origins[placed]), _tree(targets)
    if len(placed) * there.n > MAX_PAIRS and here.count_neighbors(there, reach_m) > MAX_PAIRS:
        raise InputError(f"too crowded: more than {MAX_PAIRS:,} pairs lie within {reach_m:g} m of each other")
    near = here.sparse_distance_matrix(there, reach_m, output_type="ndarray")
    near = near[np.lexsort((near["j"], near["i"]))]
    return placed[near["i"]], near["j"].astype(np.int64), near["v"].copy()


def displace(positions: Floats, north_east_m: Floats) -> Floats:
    """Return the (n, 2) positions moved by their (n, 2) offsets."""
    north_m, east_m = north_east_m.T
    bearing_deg = np.degrees(np.arctan2(east_m, north_m))
    lon, lat, _ = _ELLIPSOID.fwd(positions[:, 1], positions[:, 0], bearing_deg, np.hypot(north_m, east_m))
    return np.column_stack([lat, lon])


def offsets_m(origin: Floats, positions: Floats) -> Floats:
    """Return (n, 2) how far north and east of one origin each position lies. It undoes `displace`."""
    lat, lon = np.broadcast_to(origin, positions.shape).T
    bearing_deg, _, distance_m = _ELLIPSOID.inv(lon, lat, positions[:, 1], positions[:, 0])
    bearing = np.radians(bearing_deg)
    return np.column_stack([distance_m * np.cos(bearing), distance_m * np.sin(bearing)])


def _tree(positions: Floats) -> KDTree:
    return KDTree(earth_centred(positions))


def earth_centred(positions: Floats) -> Floats:
    """Return (n, 3) earth-centred coordinates in metres. A position that is not finite stays so."""
    lat, lon = positions.T
    return np.array(_TO_EARTH_CENTRED.transform(lon, lat, np.zeros(len(lat)))).T.copy()
