"""Sorties while they are being planned, and the part of a survey that is planned at one go."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from cgrdqn.model.arrays import Floats
from cgrdqn.sorties.battery import Battery
from cgrdqn.sorties.demand import Need, Wanted
from cgrdqn.sorties.problem import DroneStatus
from cgrdqn.sorties.sky import Hop, Opening, Sky

HANDOVER_S = 10
"""A drone is on station this long before it is counted on, so a relief overlaps the drone that it relieves."""
_DOCKS_TRIED = 24


class Stop(NamedTuple):
    need: Need
    hop: Hop
    """The flight that ends here."""
    leave_s: float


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
    def arrivals_s(self) -> list[float]:
        departures_s = [self.launch_s, *(stop.leave_s for stop in self.stops)]
        return [from_s + stop.hop.seconds for from_s, stop in zip(departures_s, self.stops, strict=False)]

    @property
    def energy_wh(self) -> float:
        hops = [*(stop.hop for stop in self.stops), self.home]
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
    def distance_m(self) -> Floats:
        """(places, places) as the crow flies."""
        return cdist(self.sky.chart.places, self.sky.chart.places)

    @cached_property
    def nearest_docks(self) -> list[list[int]]:
        """For each site, the nearest docks that have drones, the nearest first."""
        manned = np.flatnonzero([bool(drones) for drones in self.docks])
        order = np.argsort(self.distance_m[len(self.docks) :, manned], axis=1, kind="stable")
        nearest: list[list[int]] = manned[order[:, :_DOCKS_TRIED]].tolist()
        return nearest
