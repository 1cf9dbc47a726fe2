"""Sorties while they are being planned, and the part of a survey that is planned at one go."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cgrdqn.model.arrays import Floats
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Need, Wanted
from cgrdqn.sorties.problem import DroneStatus
from cgrdqn.sorties.sky import Hop, Hops, Opening, Sky

HANDOVER_S = 10
"""A drone is on station this long before it is counted on, so a relief overlaps the one that it relieves."""
DOCK_SPACING_S = 5
"""Between launches, and between landings, at one dock."""
_DOCKS_TRIED, _SITES_TRIED = 24, 32


class Stop(NamedTuple):
    need: Need
    hop: Hop
    """The flight that ends here."""
    leave_s: float

    @property
    def lead_s(self) -> int:
        """The time from setting off until the drone is counted on. One that stays on its spot needs none."""
        return self.hop.seconds and self.hop.seconds + HANDOVER_S


class Draft(NamedTuple):
    dock: int
    drone: str
    pack: int
    lane: int
    """Under a cap on drones in the air, the one of that many places that it takes."""
    opening: Opening
    launch_s: float
    stops: tuple[Stop, ...]
    home: Hop

    @property
    def land_s(self) -> float:
        return self.stops[-1].leave_s + self.home.seconds

    @property
    def hops(self) -> list[Hop]:
        return [*(stop.hop for stop in self.stops), self.home]

    @property
    def departures_s(self) -> list[float]:
        """When it sets off on each hop."""
        return [self.launch_s, *(stop.leave_s for stop in self.stops)]

    @property
    def arrivals_s(self) -> list[float]:
        return [
            from_s + stop.hop.seconds for from_s, stop in zip(self.departures_s, self.stops, strict=False)
        ]

    def departing(self, departures_s: Sequence[float]) -> "Draft":
        stops = (Stop(s.need, s.hop, at_s) for s, at_s in zip(self.stops, departures_s[1:], strict=True))
        return self._replace(launch_s=departures_s[0], stops=tuple(stops))

    @property
    def energy_wh(self) -> float:
        hops = self.hops
        on_station_s = self.land_s - self.launch_s - sum(hop.seconds for hop in hops)
        return sum(hop.energy_wh for hop in hops) + on_station_s * self.opening.hops.station_wh_s


@dataclass(frozen=True)
class Block:
    """A few hours' needs, and the drones that may serve them."""

    wanted: Wanted
    sky: Sky
    battery: Battery
    now_s: float
    docks: list[dict[str, DroneStatus]]
    lanes_s: list[float]
    """When each place under the cap on drones in the air comes free. Empty without a cap."""

    def place(self, need: Need) -> int:
        return len(self.docks) + need.station.site

    @cached_property
    def nearest_docks(self) -> list[list[int]]:
        """For each site, the nearest docks that have drones, the nearest first."""
        manned = [dock for dock, drones in enumerate(self.docks) if drones]
        return self._nearest(manned, self.sky.chart.places[manned], _DOCKS_TRIED)

    @cached_property
    def nearest_sites(self) -> list[list[int]]:
        """For each site, the nearest sites, from itself on."""
        sites = self.sky.chart.places[len(self.docks) :]
        return self._nearest(range(len(sites)), sites, _SITES_TRIED)

    @cached_property
    def fairest_hops(self) -> Hops:
        """The flights in the block's best spell."""
        sky, needs = self.sky, self.wanted.needs
        first, last = (
            sky.spell_at(min(n.since_s for n in needs)),
            sky.spell_at(max(n.until_s for n in needs) - 1),
        )
        best = min(
            sky.spells[first : last + 1], key=lambda s: (bool(s.grounded), len(s.zones), s.wind.mean_m_s)
        )
        return sky.hops(frozenset([best.wind]), best.zones)

    def _nearest(self, numbers: Sequence[int], places: Floats, count: int) -> list[list[int]]:
        sites = self.sky.chart.places[len(self.docks) :]
        if not numbers:
            return [[] for _ in sites]
        _, ranks = KDTree(places).query(sites, range(1, min(count, len(places)) + 1))
        nearest: list[list[int]] = np.array(numbers)[ranks].tolist()
        return nearest


class RoundTrip(NamedTuple):
    out: Hop
    home: Hop
    station_wh_s: float

    @classmethod
    def of(cls, hops: Hops, dock: int, place: int) -> "RoundTrip | None":
        out, home = hops.between(dock, dock, place), hops.between(dock, place, dock)
        return cls(out, home, hops.station_wh_s) if out and home else None

    @property
    def seconds(self) -> int:
        return self.out.seconds + HANDOVER_S + self.home.seconds

    def energy_wh(self, stay_s: float) -> float:
        return self.out.energy_wh + self.home.energy_wh + (HANDOVER_S + stay_s) * self.station_wh_s

    def stay_s(self, usable_wh: float) -> float:
        """Return how long a drone with this energy to spend can be counted on."""
        return (usable_wh - self.energy_wh(0)) / self.station_wh_s
