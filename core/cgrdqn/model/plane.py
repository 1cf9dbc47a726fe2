"""The ground around a site as a plane. A point is a complex number: metres east + 1j * metres north."""

import numpy as np
from numpy.typing import NDArray

from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import displace, earth_centred
from cgrdqn.model.site import Site

Points = NDArray[np.complex128]


def on_plane(site: Site, positions: Floats) -> Points:
    """Return (n, 2) latitudes and longitudes as points around the site."""
    origin = np.array([[site.lat, site.lon]])
    lat, lon = np.radians(origin[0])
    east = np.array([-np.sin(lon), np.cos(lon), 0])
    north = np.array([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)])
    offset_m = earth_centred(positions) - earth_centred(origin)
    points: Points = offset_m @ east + 1j * (offset_m @ north)
    # The far side of the earth would otherwise lie on top of the site.
    return np.where(np.abs(offset_m).max(axis=1, initial=0) < 1e6, points, 1e6)


def on_earth(site: Site, points: Points) -> Floats:
    """Return the points' (n, 2) latitudes and longitudes."""
    origins = np.tile([site.lat, site.lon], (len(points), 1))
    return displace(origins, np.column_stack([points.imag, points.real]))


def unit(points: Points) -> Points:
    """Return the points' directions. That of 0 is 0."""
    return points / np.maximum(np.abs(points), 1e-9)


def bearing_deg(direction: complex) -> float:
    """Return degrees clockwise from north."""
    return float(90 - np.angle(direction, deg=True)) % 360


def towards(bearing_deg: float) -> complex:
    return complex(np.exp(1j * np.radians(90 - bearing_deg)))
