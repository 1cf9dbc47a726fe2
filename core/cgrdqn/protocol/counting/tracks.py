"""What a drone uploads for counting: the vehicles that it followed, and the ground that it watched."""

from typing import Annotated

from pydantic import BaseModel, Field

from cgrdqn.model.settings import NOT_BOOLEAN, Frozen, Latitude, Longitude, at_most
from cgrdqn.model.vehicles import VehicleClass
from cgrdqn.protocol.reports import Counter

MAX_WATCH_S = 60
MAX_TRACKS = 2_000
MAX_TRACK_POINTS = 600
MAX_UPLOAD_WATCHES = 100
MAX_UPLOAD_POINTS = 25_000
"""The most track points that the agent puts in a request, which keeps it under the limit of 2 MB."""
MAX_WATCH_AGE_S = 900
"""How long a drone keeps trying to deliver a watch."""
_Offset = Annotated[float, Field(ge=0, le=MAX_WATCH_S), NOT_BOOLEAN]


class Track(Frozen):
    """One vehicle's path during a watch."""

    id: Counter
    """The tracker's number for it. A vehicle that is still followed keeps it in the next watch.
    After a pause between watches, the numbers may start again."""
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


class SentWatch(Frozen):
    """A watch with its number and its start. It is the same each time that it is sent."""

    seq: Counter
    """1, 2, 3... within a boot, apart from the numbers of reports and other uploads."""
    slot: Counter
    """The fleet's slot in which it began, so that a drone needs no clock that is set."""
    into_slot_ms: Annotated[int, Field(ge=0, le=3_600_000), NOT_BOOLEAN]
    watch: Watch


class TrackUpload(Frozen):
    """A drone's watches that are not yet acknowledged. A drone, boot and `seq` name one watch."""

    boot: Counter
    watches: Annotated[tuple[SentWatch, ...], Field(min_length=1), at_most(MAX_UPLOAD_WATCHES)]


class TrackReply(BaseModel):
    """It acknowledges every watch of the upload, so none need be sent again."""

    accepted: int
    """The number of watches that were kept. The rest were repeats, or too old to count."""
