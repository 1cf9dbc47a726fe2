"""A site: a place whose traffic is watched. Every file and request that lists sites builds on these."""

from typing import Annotated

from pydantic import Field

from cgrdqn.model.settings import NOT_BOOLEAN, Amount, Bearing, Frozen, Latitude, Longitude, Name, at_most

DEFAULT_RADIUS_M = 50
DEFAULT_TRAFFIC_VPH = 1_200
MAX_LEGS = 8
SHORTEST_LEG_M, FURTHEST_LEG_M = 10, 2_000
"""How far from its site a leg that someone draws must reach."""
Flow = Annotated[float, Field(ge=0, le=100_000), NOT_BOOLEAN]
_Day = Annotated[tuple[Flow, ...], Field(min_length=24), at_most(24)]
OMITTED_IF_UNSET = Field(exclude_if=lambda value: not value)
"""For a key that release 0.2 lacks, since its bridge refuses a fleet that has one."""


class Site(Frozen):
    id: Name
    lat: Latitude
    lon: Longitude


class Leg(Frozen):
    """A road that meets a site, given by a point on its centre line."""

    lat: Latitude
    lon: Longitude
    bearing_deg: Bearing | None = None
    """The way it leads from the site, clockwise from north. By default, straight towards its point."""
    name: Name | None = None
    sumo_in: Name | None = None
    """The ids, in a SUMO network, of its edges towards the site and away from it."""
    sumo_out: Name | None = None


class WatchedSite(Site):
    """A site with its radius, and the priority and traffic whose product is its weight."""

    priority: Amount = 1
    traffic_vph: Amount = DEFAULT_TRAFFIC_VPH
    """Its usual flow, used until a current one is known."""
    radius_m: Annotated[float, Field(gt=0, le=2_000), NOT_BOOLEAN] = DEFAULT_RADIUS_M
    """Vehicles within this distance belong to the site."""
    name: Annotated[Name | None, OMITTED_IF_UNSET] = None
    legs: Annotated[tuple[Leg, ...], at_most(MAX_LEGS), OMITTED_IF_UNSET] = ()
    """Its roads. Without any, they are proposed from the tracks."""
    hourly_vph: Annotated[_Day | None, OMITTED_IF_UNSET] = None
    """The flow in each hour of a typical day, from local midnight."""
