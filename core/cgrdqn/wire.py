"""The messages between drones, operators and the service. It needs only pydantic."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from cgrdqn.model.settings import (
    MAX_DRONES,
    MAX_SITES,
    MODALITIES,
    NOT_BOOLEAN,
    Amount,
    Confidence,
    ConfidenceTable,
    Frozen,
    Latitude,
    Level,
    Limits,
    Longitude,
    Modality,
    Name,
    Percent,
    Rules,
    Sensors,
    Share,
    SlotSeconds,
    Watts,
    Weather,
    at_most,
    refuse_repeats,
)

REPORT_ATTEMPTS = 4
MAX_DETECTIONS = 2_000
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
"""For fleets, whose ids stand in the store's key patterns."""
MAX_BATCH = 1_000
MAX_FRAME_BYTES = 8_000_000
WEATHER_STALE_S = 90 * 60
"""Airports report at least hourly."""
TOKEN_PATTERN = r"[!-~]+"
"""What can stand in an Authorization header."""

_DRONE_ID = re.compile(r"(?! |\.+$)[^{}:/\\\ufffd]{1,64}(?<! )")


def checked_drone_id(name: str) -> str:
    if not (name.isprintable() and _DRONE_ID.fullmatch(name)):
        raise ValueError(
            "a drone's id is 1 to 64 printable characters, not all dots, "
            "with no brace, colon or slash and no space at either end"
        )
    return name


Id = Annotated[str, Field(pattern=ID_PATTERN)]
DroneId = Annotated[str, AfterValidator(checked_drone_id)]
Counter = Annotated[int, Field(ge=0, lt=10**13), NOT_BOOLEAN]
"""Short enough for the store's Lua, which prints 14 digits."""
_Speed = Annotated[float, Field(ge=-200, le=200), NOT_BOOLEAN]
_UploadNumber = Annotated[int, Field(ge=1, lt=10**13), NOT_BOOLEAN]
_Age = Annotated[int, Field(ge=0, le=30_000), NOT_BOOLEAN]
_Angle = Annotated[float, Field(ge=-360, le=360), NOT_BOOLEAN]


class _Placed(Frozen):
    lat: Latitude | None = None
    """Left out, with `lon`, while there is no fix."""
    lon: Longitude | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon, or neither")
        return self


class DroneState(_Placed):
    """What a drone knows about itself. What it does not know, it leaves out."""

    north_m_s: _Speed = 0
    east_m_s: _Speed = 0
    battery_pct: Percent | None = None
    load: Share | None = None
    """The share of its processing capacity in use."""
    sensors: Sensors = MODALITIES
    unit_power_w: Watts = 10
    """Sensing power at level 1."""


class Report(DroneState):
    boot: Counter
    """Higher after every restart. The `boots` route hands these out."""
    seq: Counter
    """Higher with every report of a boot; a retry repeats it."""
    level: Level = 0
    """The level that the drone is really running."""
    uploads_sent: Counter = 0
    """The number of its latest upload, so that lost ones are noticed even if none follows."""
    acknowledged_level: Level | None = None
    """From a bridge: the last level whose commands the vehicle accepted."""
    observed_level: Level | None = None
    """From a bridge: the level that the vehicle's own telemetry shows, if it shows one."""
    lost: bool | None = None
    """From a bridge: the vehicle is not heard."""
    switched: bool | None = None
    """From a bridge that switches it. No lease ends that, so while it is silent its `level` holds a place."""


class HeardDrone(BaseModel):
    id: str
    report: Report


class RelayedReport(Report):
    drone: DroneId


class ReportBatch(Frozen):
    reports: Annotated[tuple[RelayedReport, ...], at_most(MAX_BATCH)]


class Detection(Frozen):
    lat: Latitude
    lon: Longitude
    modality: Modality
    confidence: Share
    north_m_s: _Speed | None = None
    """The vehicle's velocity, if the drone tracks it. It helps to line up looks taken at different times."""
    east_m_s: _Speed | None = None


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
    """It looks along its forward axis. Straight down at yaw 0, the top of the image is north."""

    pitch_deg: _Angle = -90
    fov_deg: Annotated[float, Field(ge=1, le=170), NOT_BOOLEAN]
    """Across the image's width."""


class Upload(_Placed):
    """One look at the ground. With the drone's position, an empty one says that the road is empty."""

    boot: Counter
    seq: _UploadNumber
    """1, 2, 3... within a boot. Gaps are lost uploads."""
    age_ms: _Age | None = None
    """How long before sending it was sensed."""
    sensors: Sensors | None = None
    """Those that looked, if not all that the drone carries."""
    detections: Annotated[tuple[Detection, ...], at_most(MAX_DETECTIONS)] = ()


class _Numbered(Frozen):
    boot: Counter
    seq: _UploadNumber
    """A frame is an upload, and takes its number from the same count."""
    age_ms: _Age = 0
    """How long before sending it was taken."""


class ImageInfo(CameraPose, _Numbered):
    pass


class CloudInfo(Pose, _Numbered):
    pass


class Perception(Frozen):
    """Which frames are worth the networks' time, and whether what they find steers the schedule."""

    min_frame_confidence: Share = 0.3
    """A frame is dropped if its sensor's confidence, in the present light and weather, is under this."""
    min_frame_gain: Share = 0.01
    """A frame is dropped if it would add less than this to every site, as a second in one slot does."""
    adapt_confidence: bool = True
    """Whether a fall in the detectors' own confidence lowers their sensor's."""


class FleetSite(Frozen):
    id: Name
    lat: Latitude
    lon: Longitude
    priority: Amount = 1
    traffic_vph: Amount = 1_200
    """Its usual flow, used until a current one is given."""
    radius_m: Annotated[float, Field(gt=0, le=2_000), NOT_BOOLEAN] = 50
    """Detections this near count for the site."""
    dwell_s: Annotated[float, Field(ge=1, le=3_600), NOT_BOOLEAN] = 30
    """How long a vehicle is assumed to stay that near. It gives a flow where no speed is known."""


class FleetDrone(Frozen):
    """A drone that is expected, and its station."""

    id: DroneId
    lat: Latitude
    lon: Longitude


class FleetSpec(Rules):
    sites: Annotated[tuple[FleetSite, ...], Field(min_length=1), at_most(MAX_SITES)]
    drones: Annotated[tuple[FleetDrone, ...], at_most(MAX_DRONES)] = ()
    """The console shows these until they are heard from. Any drone may report, listed or not."""
    scheduler: Name = "cgr-dqn"
    slot_s: SlotSeconds = 2
    """Fixed for the fleet's life."""
    stepped: bool = False
    """Whether slots advance by request instead of by the store's clock. Fixed for the fleet's life."""
    retention_s: Annotated[int, Field(ge=3_600, le=31 * 86_400), NOT_BOOLEAN] = 6 * 3_600
    """How long schedules, load history and vehicle counts are kept. Hourly totals stay for 400 days."""
    confidence: ConfidenceTable = ConfidenceTable()
    min_detection_confidence: Share = 0.25
    """Weaker detections are not counted."""
    perception: Perception = Perception()
    hover_power_w: Watts = 200
    """What a drone takes to stay up. It only puts the sensing energy in proportion."""
    simulated: bool = False
    """The simulator joins only fleets marked so, and thus never a real one."""

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        refuse_repeats("site", (site.id for site in self.sites))
        refuse_repeats("drone", (drone.id for drone in self.drones))
        return self

    @property
    def slot_ms(self) -> int:
        return round(self.slot_s * 1000)

    @property
    def retention_slots(self) -> int:
        return self.retention_s * 1000 // self.slot_ms


# Replies are plain models: a drone must not reject one from a newer service for an added field.


class Clock(BaseModel):
    slot: int
    time_ms: int
    """Since 1970, by the store's clock. A stepped fleet's stands at the middle of its slot."""
    slot_ends_in_ms: int


class FleetStatus(BaseModel):
    id: str
    spec: FleetSpec
    clock: Clock
    weather: Weather
    confidence: Confidence
    limits_in_force: Limits | None = None
    """The spec's, as overrides have them in this slot."""
    weather_observed_at: datetime | None = None
    """Null if no weather has been reported, and clear air is assumed."""
    weather_stale: bool = False
    """It was observed over 90 minutes ago, and no override stands in for it. It is still used."""


class Boot(BaseModel):
    boot: int


class Lease(BaseModel):
    """Leave to sense during one slot. Without one a drone is off."""

    slot: int
    level: int
    reason: str
    starts_in_ms: int
    """Count this from when the reply arrived."""
    ends_in_ms: int
    """Count this from when the request was sent."""


class ReportReply(BaseModel):
    accepted: bool
    """False for a repeat or a late report, which changes nothing. Its leases hold all the same."""
    superseded: bool = False
    """A later boot has reported under this id, so this one gets no leases."""
    slot: int
    slot_ms: int
    leases: list[Lease]
    next_report_in_ms: int


class RelayedReply(ReportReply):
    drone: str


class RefusedReport(BaseModel):
    index: int
    detail: str


class BatchReply(BaseModel):
    replies: list[RelayedReply]
    """In the order of the reports, less those refused."""
    refused: list[RefusedReport]
    """One bad report does not cost the others their leases."""


class UploadReply(BaseModel):
    accepted: bool
    """False for a repeat, or for one from an earlier boot."""
    vehicles: dict[str, int]
    """What this upload counted at each site that it saw."""


class FrameReply(BaseModel):
    outcome: Literal["queued", "repeat", "low_confidence", "low_gain"]
    """Any but the first means that it was dropped. It still counts as having arrived."""
    backlog: int
    """This drone's frames that are waiting or being worked on."""


class WeatherReport(Weather):
    observed_at: AwareDatetime | None = None
    """Default: when the service gets it."""


class Traffic(Frozen):
    flow_vph: Annotated[dict[Name, Amount], Field(max_length=MAX_SITES)]
    """By site id. A site left out goes back to its fused flow, or else its usual one."""


class Step(Frozen):
    slot: Counter | None = None
    """The slot to step to. Naming it makes the request safe to repeat."""
