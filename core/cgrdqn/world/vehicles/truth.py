"""What is true of a world's vehicles, whether they are simulated or recorded."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import displace
from cgrdqn.model.vehicles import VehicleClass


class Paths(NamedTuple):
    """V vehicles at F moments."""

    id: Ints
    vehicle_class: Ints
    """(V,) indices into `VEHICLE_CLASSES`."""
    position: Floats
    """(V, F, 2) latitude and longitude, NaN while a vehicle is not on the road."""


class Passage(NamedTuple):
    """One vehicle's way through a site."""

    time_s: float
    """When it was nearest the centre."""
    from_deg: float
    to_deg: float
    """The bearings, from the centre, of the roads by which it came and left."""
    vehicle_class: VehicleClass


class TrueVehicles(Protocol):
    """Times are seconds since the episode began, and sites are indices."""

    def present(self, time_s: float) -> tuple[Ints, Floats, Ints]:
        """Return every vehicle's id and position, and the site whose radius it is within, or -1."""

    def paths(self, times_s: Floats, sites: Sequence[int]) -> Paths:
        """Return at least the vehicles on those sites' roads, at (F,) rising times."""

    def passages(self, site: int, since_s: float, until_s: float) -> list[Passage]: ...


class LocalMap:
    """Flat metres about a place, good for a few hundred of them."""

    def __init__(self, origin: Floats) -> None:
        self._origin = origin
        self._deg_per_m = _wrapped(np.diag(displace(np.tile(origin, (2, 1)), np.eye(2)) - origin))

    def metres(self, position: Floats) -> Floats:
        """Return (..., 2) north and east, for (..., 2) latitudes and longitudes."""
        return _wrapped(position - self._origin) / self._deg_per_m

    def position(self, north_east_m: Floats) -> Floats:
        position = _wrapped(self._origin + north_east_m * self._deg_per_m)
        position[..., 0] = position[..., 0].clip(-90, 90)
        return position

    def bearings_deg(self, position: Floats) -> Floats:
        north_m, east_m = self.metres(position).T
        bearings: Floats = np.degrees(np.arctan2(east_m, north_m)) % 360
        return bearings


def _wrapped(degrees: Floats) -> Floats:
    wrapped: Floats = degrees - 360 * np.rint(degrees / 360)
    return wrapped
