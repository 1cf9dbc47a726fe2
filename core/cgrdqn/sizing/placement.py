"""Where the next drone helps most, by the model's long-run share of sites met."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import pairs_within
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn.model.state import site_weights
from cgrdqn.sizing.reach import Reach
from cgrdqn.world.scenario import Scenario

MOST_AT_A_STATION = 24
_SEARCH_MOMENTS = 2_000
_SCORING_SITE_MOMENTS = 400_000
_LEAST_GAIN = 0.002
"""Of one site's time. A drone that adds less is not worth placing."""
_NEIGHBOURS = 3
_ROUND_THE_CIRCLE = np.cos(np.pi * (np.arange(16) + 0.5) / 16)


@dataclass(frozen=True)
class Stations:
    """The C places where drones may be stationed: over each site, busiest first, then between near sites."""

    position: Floats
    sites: list[Ints]
    """For each, the sites that a drone circling it can reach."""
    distance_m: list[Floats]

    @staticmethod
    def around(scenario: Scenario) -> "Stations":
        sites = np.array([(site.lat, site.lon) for site in scenario.sites])
        flow_vph = np.array([np.mean(site.hourly_vph or site.traffic_vph) for site in scenario.sites])
        weight = site_weights(np.array([site.priority for site in scenario.sites]), flow_vph)
        sigma_m = max(scenario.sensing.sigma_rgb_m, scenario.sensing.sigma_lidar_m)

        site, other, apart_m = pairs_within(sites, sites, 3 * sigma_m)
        groups: dict[tuple[int, ...], None] = {(int(j),): None for j in np.argsort(-weight, kind="stable")}
        for j in range(len(sites)):
            near = (site == j) & (other != j)
            nearest = other[near][np.argsort(apart_m[near], kind="stable")][:_NEIGHBOURS].tolist()
            for count, neighbour in enumerate(nearest, 1):
                groups[tuple(sorted([j, neighbour]))] = groups[tuple(sorted([j, *nearest[:count]]))] = None
        position = np.array([_middle(sites[list(group)]) for group in groups]).round(7)

        # In a crowd of sites, places a few metres apart would only slow the search.
        kept = np.ones(len(position), np.bool_)
        for place, twin in zip(*pairs_within(position, position, sigma_m / 8)[:2], strict=True):
            kept[twin] &= not (kept[place] and twin > place)
        position = position[kept]
        station, site, away_m = pairs_within(position, sites, 3 * sigma_m + scenario.airframe.circle_radius_m)
        starts = np.searchsorted(station, np.arange(1, len(position)))
        return Stations(position, np.split(site, starts), np.split(away_m, starts))


def _middle(positions: Floats) -> Floats:
    """Longitudes are taken from the first, so that it holds across the antimeridian."""
    lat, lon = positions.T
    east_deg = ((lon - lon[0] + 180) % 360 - 180).mean()
    return np.array([lat.mean(), (lon[0] + east_deg + 180) % 360 - 180])


class Moments:
    """Moments of a long run: a loss, a confidence, and each drone away or somewhere on its circle."""

    def __init__(self, reach: Reach, stations: Stations, count: int, seed: int) -> None:
        self._reach, self._stations, self._seed = reach, stations, seed
        each_loss = -(-count // reach.losses)
        self._loss_index = np.repeat(np.arange(reach.losses), each_loss)
        air = np.tile(np.arange(each_loss) * len(reach.omega) // each_loss, reach.losses)
        self._confidence, self._omega = reach.confidence[air], reach.omega[air]
        self._missed = np.ones((len(reach.scenario.sites), len(self._loss_index), 2))
        self.site_share = self._share(self._missed)
        self.placed: Counter[int] = Counter()

    def add(self, station: int) -> None:
        sites = self._stations.sites[station]
        self._missed[sites] *= next(self._drones(station, np.ones(len(sites), np.bool_)))
        self.site_share[sites] = self._share(self._missed[sites])
        self.placed[station] += 1

    def best_bundle(self, station: int, most: int) -> tuple[float, int]:
        """The best gain for each drone, and how many to add for it. In fog, one or two alone gain nothing."""
        open_ = self.site_share[self._stations.sites[station]] < 1
        sites, best = self._stations.sites[station][open_], (0.0, 0)
        missed, before = self._missed[sites], self.site_share[sites].sum()
        for count, drone in zip(range(1, most + 1), self._drones(station, open_), strict=False):
            if (len(sites) - before) / count <= max(best[0], _LEAST_GAIN):
                break
            missed *= drone
            best = max(best, (float(self._share(missed).sum() - before) / count, count))
        return best

    def _share(self, missed: Floats) -> Floats:
        share: Floats = self._reach.met(missed, self._omega).mean(axis=1)
        return share

    def _drones(self, station: int, chosen: Bools) -> Iterator[Floats]:
        """(sites, moments, 2): the chance of a miss by the station's next drone, then by the one after it."""
        reach, moments = self._reach, len(self._loss_index)
        centre_m, radius_m = (
            self._stations.distance_m[station][chosen, None],
            reach.scenario.airframe.circle_radius_m,
        )
        distance_m = np.sqrt(centre_m**2 + radius_m**2 - 2 * centre_m * radius_m * _ROUND_THE_CIRCLE)
        distance_m = np.column_stack([distance_m, np.full(len(distance_m), 2 * reach.reach_m)])  # Away.
        table = reach.quality(np.arange(reach.losses)[:, None], distance_m[:, None, :])
        table = table.reshape(len(table), reach.losses * distance_m.shape[1], 2)
        evenly = (
            (np.arange(moments) + 0.5)
            / moments
            / max(reach.scenario.airframe.on_station_share(reach.scenario), 1e-9)
        )
        spot = (np.minimum(evenly, 1) * len(_ROUND_THE_CIRCLE)).astype(np.int64)
        for number in range(self.placed[station], MOST_AT_A_STATION):
            shuffled = np.random.default_rng([self._seed, station, number]).permutation(spot)
            yield 1 - self._confidence * table.take(self._loss_index * distance_m.shape[1] + shuffled, axis=1)


@dataclass(frozen=True)
class Plan:
    """Ever larger fleets for one weather: that of n drones is the first n."""

    order: list[int]
    """Each drone's station."""
    modelled: Floats
    """For 0 drones and up, the long-run share of sites met if all on station sensed."""


def plan(reach: Reach, stations: Stations, owned: Counter[int]) -> Plan:
    """Takes first from `owned`, the drones that other weathers need anyway, so that one fleet serves all."""
    search, order = Moments(reach, stations, _SEARCH_MOMENTS, seed=0), list[int]()
    for room in (owned, Counter(dict.fromkeys(range(len(stations.position)), MOST_AT_A_STATION))):
        order.extend(_greedily(search, stations, room))
    return Plan(order, modelled_by_site(reach, stations, order).mean(axis=1))


def modelled_by_site(reach: Reach, stations: Stations, order: list[int]) -> Floats:
    """(N + 1, S) as drones are added. On new moments, as a search favours what was lucky in its own."""
    count = max(_SEARCH_MOMENTS, _SCORING_SITE_MOMENTS // len(reach.scenario.sites))
    moments = Moments(reach, stations, count, seed=1)
    rows = [moments.site_share.copy()]
    for station in order:
        moments.add(station)
        rows.append(moments.site_share.copy())
    return np.array(rows)


def _greedily(moments: Moments, stations: Stations, room: Counter[int]) -> Iterator[int]:
    seen_from: dict[int, set[int]] = {}
    for station in room:
        for site in stations.sites[station].tolist():
            seen_from.setdefault(site, set()).add(station)
    gain, count = np.zeros(len(stations.position)), np.zeros(len(stations.position), np.int64)
    stale = set(room)
    while True:
        left = MAX_DRONES - moments.placed.total()
        for station in stale:
            most = min(left, room[station] - moments.placed[station])
            gain[station], count[station] = moments.best_bundle(station, most)
        if gain.max() < _LEAST_GAIN or not left:
            return
        # Gains this close differ by chance, so the earlier station wins: the one over the busier site.
        best = int(np.argmax(gain >= 0.97 * gain.max()))
        for _ in range(min(left, count[best])):
            moments.add(best)
            yield best
        stale = set().union(*(seen_from[site] for site in stations.sites[best].tolist()))
