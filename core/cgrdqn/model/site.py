"""A site: a place whose traffic is watched. Every file and request that lists sites builds on these."""

from typing import Annotated

from pydantic import Field

from cgrdqn.model.settings import NOT_BOOLEAN, Amount, Frozen, Latitude, Longitude, Name

DEFAULT_RADIUS_M = 50
DEFAULT_TRAFFIC_VPH = 1_200


class Site(Frozen):
    id: Name
    lat: Latitude
    lon: Longitude


class WatchedSite(Site):
    """A site with its radius, and the priority and traffic whose product is its weight."""

    priority: Amount = 1
    traffic_vph: Amount = DEFAULT_TRAFFIC_VPH
    """Its usual flow, used until a current one is known."""
    radius_m: Annotated[float, Field(gt=0, le=2_000), NOT_BOOLEAN] = DEFAULT_RADIUS_M
    """Vehicles within this distance belong to the site."""
