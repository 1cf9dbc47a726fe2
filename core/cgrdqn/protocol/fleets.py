"""A fleet's spec, its status, and the weather and traffic that operators give it."""

from datetime import UTC, datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from cgrdqn.model import settings
from cgrdqn.model.energy import DEFAULT_HOVER_POWER_W, Airframe
from cgrdqn.model.site import OMITTED_IF_UNSET, WatchedSite
from cgrdqn.model.survey import Dock, Survey, check_docks
from cgrdqn.model.zones import MAX_ZONES, Zone
from cgrdqn.protocol.flying.flights import LAUNCH_GRACE_S
from cgrdqn.protocol.reports import Counter, DroneId

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
"""Restrictive, because fleet ids are part of the store's key patterns."""
WEATHER_STALE_S = 90 * 60
"""Airports report at least hourly."""
EARLIEST_START, LATEST_START = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
TOKEN_PATTERN = r"[!-~]+"
"""The characters that an Authorization header allows."""
Id = Annotated[str, Field(pattern=ID_PATTERN)]


class Perception(settings.Frozen):
    """Which frames are processed, and whether the detectors' confidence affects the schedule."""

    min_frame_confidence: settings.Share = 0.3
    """A frame is dropped if its sensor's confidence, in the present light and weather, is under this."""
    min_frame_gain: settings.Share = 0.01
    """A frame is dropped if it adds less accuracy than this at every site, as a repeat in one slot does."""
    adapt_confidence: bool = True
    """Whether a fall in a detector's scores lowers the confidence in its sensor."""


class FleetSite(WatchedSite):
    @model_validator(mode="before")
    @classmethod
    def _without_dwell(cls, given: object) -> object:
        """Ignore `dwell_s`, which release 0.2 stored, and which its bridge sends."""
        return {k: v for k, v in given.items() if k != "dwell_s"} if isinstance(given, dict) else given


class FleetDrone(settings.Frozen):
    """A drone that is expected, and its station."""

    id: DroneId
    lat: settings.Latitude
    lon: settings.Longitude


class FleetSpec(settings.Rules):
    sites: Annotated[tuple[FleetSite, ...], Field(min_length=1), settings.at_most(settings.MAX_SITES)]
    drones: Annotated[tuple[FleetDrone, ...], settings.at_most(settings.MAX_DRONES)] = ()
    """The console shows these until they are heard from. Any drone may report, listed or not."""
    scheduler: settings.Name = "cgr-dqn"
    slot_s: settings.SlotSeconds = 2
    """Fixed for the fleet's life."""
    stepped: bool = False
    """Whether slots advance by request instead of by the store's clock. Fixed for the fleet's life."""
    starts_at: Annotated[AwareDatetime, Field(ge=EARLIEST_START, le=LATEST_START)] | None = Field(
        default=None, exclude_if=lambda time: time is None
    )
    """When a stepped fleet's slot 0 begins, which sets its sun. Default: when it is made. Fixed likewise."""
    retention_s: Annotated[int, Field(ge=3_600, le=31 * 86_400), settings.NOT_BOOLEAN] = 6 * 3_600
    """How long schedules, load history and the figures of single slots are kept."""
    timezone: Annotated[ZoneInfo | None, OMITTED_IF_UNSET] = None
    """The zone of the sites' typical days, such as Europe/Berlin. Default: the first site's."""
    confidence: settings.ConfidenceTable = settings.ConfidenceTable()
    min_detection_confidence: settings.Share = 0.25
    """Weaker detections are not counted."""
    perception: Perception = Perception()
    hover_power_w: settings.Watts = DEFAULT_HOVER_POWER_W
    """A drone's hover power. It is used only to compare sensing energy with flight energy."""
    simulated: bool = False
    """Whether the simulator may join this fleet. Its sorties need no release, so leave it false if real."""
    survey: Annotated[Survey | None, OMITTED_IF_UNSET] = None
    """When the sites are to be watched by drones from `docks`."""
    docks: Annotated[tuple[Dock, ...], settings.at_most(settings.MAX_DRONES), OMITTED_IF_UNSET] = ()
    """With any, the service plans sorties for their drones."""
    airframe: Annotated[Airframe | None, OMITTED_IF_UNSET] = None
    """What the docks hold."""
    zones: Annotated[tuple[Zone, ...], settings.at_most(MAX_ZONES), OMITTED_IF_UNSET] = ()
    """Airspace that sorties keep out of."""

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        settings.refuse_repeats("site", (site.id for site in self.sites))
        settings.refuse_repeats("drone", (drone.id for drone in self.drones))
        return self

    @model_validator(mode="after")
    def _start_is_stepped(self) -> Self:
        if self.starts_at and not self.stepped:
            raise ValueError("starts_at needs stepped: true, since a live fleet follows the clock")
        return self

    @model_validator(mode="after")
    def _docks_can_fly(self) -> Self:
        if self.docks and self.survey and self.airframe:
            check_docks(self.docks, self.airframe, self.limits)
            if self.stepped and self.slot_s >= LAUNCH_GRACE_S:
                raise ValueError(f"slot_s: it must be under {LAUNCH_GRACE_S}, or steps would miss launches")
        elif self.docks or self.survey or self.airframe or self.zones:
            missing = next(name for name in ("docks", "survey", "airframe") if not getattr(self, name))
            raise ValueError(f"{missing}: a fleet that flies sorties needs docks, a survey and an airframe")
        return self

    @property
    def slot_ms(self) -> int:
        return round(self.slot_s * 1000)

    @property
    def retention_slots(self) -> int:
        return self.retention_s * 1000 // self.slot_ms


class Clock(BaseModel):
    slot: int
    time_ms: int
    """Unix time by the store's clock. For a stepped fleet, the middle of its slot."""
    slot_ends_in_ms: int


class FleetStatus(BaseModel):
    id: str
    spec: FleetSpec
    clock: Clock
    weather: settings.Weather
    confidence: settings.Confidence
    limits_in_force: settings.Limits | None = None
    """The spec's limits, with this slot's overrides applied."""
    weather_observed_at: datetime | None = None
    """Null if no weather has been reported, and clear air is assumed."""
    weather_stale: bool = False
    """Whether the weather is over 90 minutes old and not overridden. Stale weather is still used."""


class WeatherReport(settings.Weather):
    observed_at: AwareDatetime | None = None
    """Default: when the service gets it."""


class Traffic(settings.Frozen):
    flow_vph: Annotated[dict[settings.Name, settings.Amount], Field(max_length=settings.MAX_SITES)]
    """By site id. A site left out goes back to its counted flow, or else its usual one."""


class Step(settings.Frozen):
    slot: Counter | None = None
    """The slot to step to. Naming it makes the request safe to repeat."""
