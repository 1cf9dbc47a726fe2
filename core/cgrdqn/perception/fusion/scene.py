"""The sites, each with a flat map of its own in metres north and east of its centre."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import earth_centred

_RIVAL_SITES = 8


@dataclass(frozen=True)
class Scene:
    site_position: Floats
    """(S, 2) latitude and longitude."""
    site_radius_m: Floats
    sigma_m: Floats
    """(2,) RGB and LiDAR."""
    omega: Floats
    """(2,) RGB and LiDAR."""
    usual_vehicles: Floats | None = None
    """(S,) how many are usually present. It judges a busy scan that no other drone can."""
    flagged: frozenset[str] = frozenset()
    """The drones lately found to see phantoms."""

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(earth_centred(self.site_position))

    @cached_property
    def _axes(self) -> Floats:
        """(S, 2, 3) north and east at each site."""
        lat, lon = np.radians(self.site_position).T
        north = np.column_stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)])
        return np.stack([north, np.column_stack([-np.sin(lon), np.cos(lon), 0 * lon])], axis=1)

    def on_map(self, site: Ints, points_m: Floats) -> Floats:
        """Return (n, 2) map places of (n, 3) earth-centred points. One across the earth stays far away."""
        offset_m = points_m - self.tree.data[site]
        north_east_m: Floats = np.einsum("nij,nj->ni", self._axes[site], offset_m)
        north_east_m[np.einsum("nj,nj->n", offset_m, offset_m) > 1e12] = 1e6
        return north_east_m

    def nearest(self, points_m: Floats, count: int) -> tuple[Floats, Ints]:
        """Return (n, k) distances and sites for (n, 3) earth-centred points, nearest first."""
        distance_m, site = self.tree.query(points_m, list(range(1, min(count, self.tree.n) + 1)))
        return np.asarray(distance_m), np.asarray(site, np.int64)

    def site_of(self, points_m: Floats) -> Ints:
        """Return (n,) the nearest site whose radius holds each earth-centred point, or -1."""
        distance_m, site = self.nearest(points_m, _RIVAL_SITES)
        holds = distance_m <= self.site_radius_m[site]
        return np.where(holds.any(axis=1), site[np.arange(len(site)), holds.argmax(axis=1)], -1)

    def counts_for(self, site: Ints, north_east_m: Floats) -> Bools:
        """Return (n,) whether each point on a site's map belongs to that site, and not to a nearer one."""
        inside: Bools = np.hypot(*north_east_m.T) <= self.site_radius_m[site]
        shared = np.flatnonzero(inside & self._overlaps[site])
        offset_m = np.einsum("nij,ni->nj", self._axes[site[shared]], north_east_m[shared])
        owner = self.site_of(self.tree.data[site[shared]] + offset_m)
        inside[shared] = (owner == site[shared]) | (owner < 0)
        return inside

    @cached_property
    def _overlaps(self) -> Bools:
        """(S,) whether another site's disc may overlap each site's."""
        to_next_m = np.asarray(self.tree.query(self.tree.data, [2])[0])[:, 0]
        overlaps: Bools = to_next_m < self.site_radius_m + self.site_radius_m.max()
        return overlaps
