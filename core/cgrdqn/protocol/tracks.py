"""What a drone uploads for counting: the vehicles that it followed, and the ground that it watched."""

from typing import Annotated

from pydantic import Field

from cgrdqn.model.settings import NOT_BOOLEAN, Frozen, Latitude, Longitude, at_most
from cgrdqn.model.vehicles import VehicleClass
from cgrdqn.protocol.reports import Counter

MAX_WATCH_S = 60
MAX_TRACKS = 2_000
MAX_TRACK_POINTS = 600
_Offset = Annotated[float, Field(ge=0, le=MAX_WATCH_S), NOT_BOOLEAN]


class Track(Frozen):
    """One vehicle's path during a watch."""

    id: Counter
    """The tracker's number for it. A vehicle that is still followed keeps it in the next watch."""
    vehicle_class: VehicleClass = "unknown"
    points: Annotated[
        tuple[tuple[_Offset, Latitude, Longitude], ...], Field(min_length=1), at_most(MAX_TRACK_POINTS)
    ]
    """Seconds since the watch began, latitude and longitude."""


class Watch(Frozen):
    """A few seconds in which one drone watched the ground without a break. No tracks means an empty road."""

    duration_s: Annotated[float, Field(gt=0, le=MAX_WATCH_S), NOT_BOOLEAN]
    footprint: Annotated[tuple[tuple[Latitude, Longitude], ...], Field(min_length=3), at_most(32)]
    """The corners of the ground on which it could follow a vehicle."""
    tracks: Annotated[tuple[Track, ...], at_most(MAX_TRACKS)] = ()
