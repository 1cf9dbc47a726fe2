"""What a drone uploads: its own detections, or raw frames with their pose."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cgrdqn.model.settings import (
    NOT_BOOLEAN,
    OMITTED_IF_NONE,
    Frozen,
    Latitude,
    Longitude,
    Modality,
    Sensors,
    Share,
    at_most,
)
from cgrdqn.model.vehicles import VehicleClass
from cgrdqn.protocol.reports import Counter, Placed, Speed

MAX_DETECTIONS = 2_000
MAX_FRAME_BYTES = 32_000_000
"""Enough for a 50-megapixel JPEG, or two returns of a 2048 x 128 sweep at 48 bytes a point."""
_UploadNumber = Annotated[int, Field(ge=1, lt=10**13), NOT_BOOLEAN]
_Age = Annotated[int, Field(ge=0, le=30_000), NOT_BOOLEAN]
_Angle = Annotated[float, Field(ge=-360, le=360), NOT_BOOLEAN]


class Detection(Frozen):
    lat: Latitude
    lon: Longitude
    modality: Modality
    confidence: Share
    north_m_s: Speed | None = None
    """The vehicle's velocity, if the drone tracks it. It helps to align scans taken at different times."""
    east_m_s: Speed | None = None
    vehicle_class: Annotated[VehicleClass | None, OMITTED_IF_NONE] = None
    """Two-wheelers may stand closer together than other vehicles."""
    track: Annotated[Counter | None, OMITTED_IF_NONE] = None
    """The id of its track, if the drone follows it."""


class Pose(Frozen):
    """Where a sensor is and how it points. It is turned by yaw, then pitch, then roll."""

    lat: Latitude
    lon: Longitude
    height_m: Annotated[float, Field(ge=0.2, le=2_000), NOT_BOOLEAN]
    """Above the ground, which is taken as level."""
    yaw_deg: _Angle = 0
    """Clockwise from north."""
    pitch_deg: _Angle = 0
    """Up from level, so -90 is straight down."""
    roll_deg: _Angle = 0
    """Right side down."""


class CameraPose(Pose):
    """A camera's pose. It faces forward; pointing straight down at yaw 0, the image's top is north."""

    pitch_deg: _Angle = -90
    fov_deg: Annotated[float, Field(ge=1, le=170), NOT_BOOLEAN]
    """The field of view across the image's width."""


class Upload(Placed):
    """One scan of the ground. With a position and no detections, it reports an empty road."""

    boot: Counter
    seq: _UploadNumber
    """1, 2, 3... within a boot. Gaps are lost uploads."""
    age_ms: _Age | None = None
    """How long before sending it was sensed."""
    sensors: Sensors | None = None
    """The sensors used for this scan, if not all that the drone carries."""
    detections: Annotated[tuple[Detection, ...], at_most(MAX_DETECTIONS)] = ()


class _Numbered(Frozen):
    boot: Counter
    seq: _UploadNumber
    """Frames and other uploads share one sequence of numbers."""
    age_ms: _Age = 0
    """How long before sending it was taken."""


class ImageInfo(CameraPose, _Numbered):
    pass


class CloudInfo(Pose, _Numbered):
    pass


class UploadReply(BaseModel):
    accepted: bool
    """False for a repeat, or for one from an earlier boot."""
    vehicles: dict[str, int] = {}
    """Always empty, as an upload is fused only after its slot. Release 0.2's agent requires the key."""


class FrameReply(BaseModel):
    outcome: Literal["queued", "repeat", "low_confidence", "low_gain"]
    """Anything but `queued` means that the frame was dropped. It still counts as delivered."""
    backlog: int
    """This drone's frames that are waiting or being worked on."""
