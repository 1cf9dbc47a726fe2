"""A drone's reports, and the leases that answer them."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from cgrdqn.model import settings

REPORT_ATTEMPTS = 4
MAX_BATCH = 1_000
HIGHEST_COUNT = 10**13 - 1
"""13 digits, because the store's Lua prints only 14."""
_DRONE_ID = re.compile(r"(?! |\.+$)[^{}:/\\\ufffd]{1,64}(?<! )")


def checked_drone_id(name: str) -> str:
    if not (name.isprintable() and _DRONE_ID.fullmatch(name)):
        raise ValueError(
            "a drone's id is 1 to 64 printable characters, not all dots, "
            "with no brace, colon or slash and no space at either end"
        )
    return name


DroneId = Annotated[str, AfterValidator(checked_drone_id)]
Counter = Annotated[int, Field(ge=0, lt=HIGHEST_COUNT + 1), settings.NOT_BOOLEAN]
Speed = Annotated[float, Field(ge=-200, le=200), settings.NOT_BOOLEAN]
_OnLevel = Annotated[int, Field(ge=1, le=settings.TOP_LEVEL), settings.NOT_BOOLEAN]
ReportedPhase = Literal["docked", "outbound", "arriving", "on_station", "leaving", "returning"]
"""`arriving` is the last few slots of `outbound`, so that a lease is ready when it gets there. `leaving`
is the last few of `on_station`, so that its relief is warm when it goes."""
BRIDGE_FIELDS = (
    "confirmed_level",
    "power_levels",
    "acknowledged_level",
    "observed_level",
    "lost",
    "switched",
)


class Placed(settings.Frozen):
    lat: settings.Latitude | None = None
    """Left out, with `lon`, while there is no fix."""
    lon: settings.Longitude | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon, or neither")
        return self


class DroneState(Placed):
    """A drone's own state. Leave out any field that is unknown."""

    north_m_s: Speed = 0
    east_m_s: Speed = 0
    battery_pct: settings.Percent | None = None
    load: settings.Share | None = None
    """The share of its processing capacity in use."""
    sensors: settings.Sensors = settings.MODALITIES
    unit_power_w: settings.Watts = 10
    """Sensing power at level 1."""
    records_on_board: bool | None = None
    """True if it keeps what it senses, so that its reported level shows what it achieved. False if it uploads
    in every slot that it is on. If left out, it is taken as true until the first upload."""


class Report(DroneState):
    boot: Counter
    """A number that rises with every restart. The `boots` route issues it."""
    seq: Counter
    """A number that rises with every report of a boot. A retry repeats the whole report."""
    instance: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] | None = None
    """Chosen at random when the process starts. It tells apart two processes with one id and boot number."""
    level: settings.Level = 0
    """The level that the drone is really running. From a bridge: the highest that may be drawing power."""
    uploads_sent: Counter = 0
    """The number of its latest upload, so that lost ones are noticed even if none follows."""
    phase: Annotated[ReportedPhase | None, settings.OMITTED_IF_NONE] = None
    """From a drone that flies sorties. It is scheduled only while arriving, on station or leaving."""
    confirmed_level: settings.Level | None = None
    """From a bridge: the level at which it is confirmed to be sensing. Only this counts as achieved."""
    power_levels: tuple[_OnLevel, _OnLevel, _OnLevel] | None = None
    """From a bridge: for levels 1 to 3, the level whose power it draws. A relay's are 1, 1, 1."""
    acknowledged_level: settings.Level | None = None
    """From a bridge: the last level whose commands the aircraft accepted."""
    observed_level: settings.Level | None = None
    """From a bridge: the level that the aircraft's own telemetry shows, if it shows one."""
    lost: bool | None = None
    """From a bridge: whether contact with the aircraft is lost."""
    switched: bool | None = None
    """From a bridge: whether it switches the payload. If so, `level` counts against K even while silent."""

    @property
    def has_bridge_fields(self) -> bool:
        return any(getattr(self, name) is not None for name in BRIDGE_FIELDS)


class HeardDrone(BaseModel):
    id: str
    report: Report


class RelayedReport(Report):
    drone: DroneId


class ReportBatch(settings.Frozen):
    reports: Annotated[tuple[RelayedReport, ...], settings.at_most(MAX_BATCH)]


class Boot(BaseModel):
    boot: int


class Lease(BaseModel):
    """Permission to sense during one slot. Without a lease, a drone is off."""

    slot: int
    level: int
    reason: str
    starts_in_ms: int
    """Count this from when the reply arrived."""
    ends_in_ms: int
    """Count this from when the request was sent."""


class ReportReply(BaseModel):
    accepted: bool
    """False for a repeated or late report, which changes nothing. Any leases are valid either way."""
    superseded: bool = False
    """A later boot has reported under this id, so this one gets no leases until that falls silent."""
    contested: bool = False
    """Another process holds this id, though not by a later boot. Likewise no leases until it falls silent."""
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
    """In the order of the reports, without those refused."""
    refused: list[RefusedReport]
    """The reports that were refused. The others still get their leases."""
