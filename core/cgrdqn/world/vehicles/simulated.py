"""Simulated vehicles: a junction at each site, which is built when it is first asked about."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import Places, earth_centred
from cgrdqn.model.settings import MAX_SITES
from cgrdqn.model.site import WatchedSite
from cgrdqn.world.placement import Placement
from cgrdqn.world.traffic import Traffic
from cgrdqn.world.vehicles.junction import Junction
from cgrdqn.world.vehicles.layout import lay_out
from cgrdqn.world.vehicles.truth import LocalMap, Passage, Paths

_BEYOND_RADIUS_M = 40
_TURNED_DEG, _SKEWED_DEG = 12, 6


def legs_deg_of(site: WatchedSite) -> Floats:
    """Return the bearing in which each of the site's legs leads away."""
    places = np.reshape([(leg.lat, leg.lon) for leg in site.legs], (-1, 2))
    given_deg = np.array([leg.bearing_deg for leg in site.legs], float)
    from_centre_deg = LocalMap(np.array([site.lat, site.lon])).bearings_deg(places)
    return np.where(np.isnan(given_deg), from_centre_deg, given_deg % 360)


class SimulatedVehicles:
    """Junctions are not joined: a vehicle appears at the end of one road, and vanishes at another's."""

    def __init__(self, placement: Placement, traffic: Traffic, seed: int) -> None:
        self._placement, self._traffic, self._seed = placement, traffic, seed
        self._built: dict[int, tuple[Junction, LocalMap]] = {}

    def present(self, time_s: float) -> tuple[Ints, Floats, Ints]:
        placement = self._placement
        paths = self.paths(np.array([time_s]), range(len(placement.sites)))
        is_present = ~np.isnan(paths.position[:, 0, 0])
        ids, position = paths.id[is_present], paths.position[is_present, 0]
        site, radius_m = ids % MAX_SITES, np.array([each.radius_m for each in placement.sites])
        distance_m = np.linalg.norm(earth_centred(position) - self._sites.tree.data[site], axis=1)
        return ids, position, np.where(distance_m <= radius_m[site], site, -1)

    def paths(self, times_s: Floats, sites: Sequence[int]) -> Paths:
        found = [Paths(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, len(times_s), 2)))]
        for site in sites:
            junction, local = self._junction(site)
            number, vehicle_class, north_east_m = junction.paths(times_s)
            found.append(Paths(number * MAX_SITES + site, vehicle_class, local.position(north_east_m)))
        return Paths(*map(np.concatenate, zip(*found, strict=True)))

    def passages(self, site: int, since_s: float, until_s: float) -> list[Passage]:
        return self._junction(site)[0].passages(since_s, until_s)

    def _junction(self, index: int) -> tuple[Junction, LocalMap]:
        if index not in self._built:
            site, local = self._placement.sites[index], LocalMap(self._placement.site_position[index])
            rng = np.random.default_rng([self._seed, index, 7])
            legs_deg = np.unique(legs_deg_of(site))
            if len(legs_deg) < 2:
                turned_deg = rng.uniform(-_TURNED_DEG, _TURNED_DEG) + rng.uniform(
                    -_SKEWED_DEG, _SKEWED_DEG, 4
                )
                legs_deg = (90 * np.arange(4) + turned_deg) % 360
            road_m = min(site.radius_m + _BEYOND_RADIUS_M, self._nearest_site_m[index] / 2)
            lanes = lay_out(legs_deg.tolist(), road_m, self._traffic.peak_vph(index), rng)
            junction = Junction(
                lanes, lambda at_s: self._traffic.flow_vph(at_s)[index], [self._seed, index, 8]
            )
            self._built[index] = junction, local
        return self._built[index]

    @cached_property
    def _sites(self) -> Places:
        return Places(self._placement.site_position)

    @cached_property
    def _nearest_site_m(self) -> Floats:
        tree = self._sites.tree
        return np.asarray(tree.query(tree.data, k=[2])[0])[:, 0]
