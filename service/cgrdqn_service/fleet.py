"""A live fleet at one instant, and what follows from it: its weather, confidence, flows and retention."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel, Json, TypeAdapter

from cgrdqn.inputs.tables.zones import zone_at
from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.settings import AIR_FIELDS, MODALITIES, Limits, Weather
from cgrdqn.model.site import Leg, WatchedSite
from cgrdqn.model.weather import as_array, confidence_in, with_sun
from cgrdqn.protocol.fleets import WEATHER_STALE_S, FleetSpec, WeatherReport
from cgrdqn.protocol.overrides import Override, RankedOverride, Steering, ranked
from cgrdqn.protocol.reports import Report
from cgrdqn.traffic.decay import DecayingMean
from cgrdqn.traffic.fusion_state import FusionState
from cgrdqn.traffic.recent_flow import present_flow_vph
from cgrdqn_service.air import Air
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.tally import planned

MAX_BACKLOG = 8
"""The most frames of one drone that may wait for a worker."""


class ProposedLegs(BaseModel):
    """The legs that a site's tracks have shown. They lapse if the site is moved."""

    lat: float
    lon: float
    legs: tuple[Leg, ...]


_FLOWS_BY_SITE = TypeAdapter(dict[str, Json[DecayingMean]])
_LEGS_BY_SITE = TypeAdapter(dict[str, Json[ProposedLegs]])


@dataclass(frozen=True)
class Definition:
    """A fleet's spec as stored. Its revision changes whenever it does."""

    text: bytes

    @cached_property
    def spec(self) -> FleetSpec:
        return FleetSpec.model_validate_json(self.text)

    @cached_property
    def revision(self) -> str:
        return hashlib.sha256(self.text).hexdigest()[:16]

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.spec.timezone or zone_at(self.spec.sites[0].lat, self.spec.sites[0].lon)

    @cached_property
    def dock_by_drone(self) -> dict[str, str]:
        return {drone: dock.id for dock in self.spec.docks for drone in dock.drone_ids}

    @cached_property
    def site_ids(self) -> frozenset[str]:
        return frozenset(site.id for site in self.spec.sites)

    @cached_property
    def site_position(self) -> Floats:
        return np.array([(site.lat, site.lon) for site in self.spec.sites])

    @cached_property
    def site_points_m(self) -> Floats:
        return earth_centred(self.site_position)

    @cached_property
    def site_radius_m(self) -> Floats:
        return np.array([site.radius_m for site in self.spec.sites])


class StoredOverrides(BaseModel):
    overrides: list[Override]


@dataclass(frozen=True)
class Overrides:
    """A fleet's overrides as stored, oldest first."""

    text: bytes

    @cached_property
    def all(self) -> list[Override]:
        return StoredOverrides.model_validate_json(self.text).overrides if self.text else []


@dataclass(frozen=True)
class Drone:
    id: str
    report: Report
    report_slot: int
    uploads_sent: int
    uploads_arrived: int
    backlog: int
    """How many of its frames are waiting for a worker."""
    last_upload_slot: int = 0
    upload_slots: int = 0
    """Bit k says whether an upload arrived k slots before `last_upload_slot`."""

    def uploaded_in(self, slot: int) -> bool:
        return slot <= self.last_upload_slot and bool(self.upload_slots >> (self.last_upload_slot - slot) & 1)

    @property
    def is_expected_to_sense(self) -> bool:
        """Whether it is judged by its leases: it is on station, and no bridge merely watches it."""
        return self.report.switched is not False and self.report.phase in (None, "on_station")

    @property
    def records_on_board(self) -> bool:
        stated = self.report.records_on_board
        return not (self.uploads_sent or self.report.uploads_sent) if stated is None else stated


class Health(BaseModel):
    """What the last decision found, and counts over the fleet's life."""

    drones: int = 0
    silent_drones: int = 0
    active_drones: int = 0
    max_active: int = 0
    power_w: float = 0
    max_power_w: float = 0
    sites: int = 0
    planned_unmet_sites: int = planned("unmet_sites", default=0)
    planned_accuracy: float = planned("accuracy", default=0)
    achieved_unmet_sites: int | None = None
    achieved_accuracy: float | None = None
    """These two are of the latest slot to have ended. None if that has no achieved figure."""
    faults: dict[str, int] = {}
    """The number of drones with each kind of fault."""
    overrides: int = 0
    weather_stale: bool = False
    slots: int = 0
    missed_slots: int = 0
    fallbacks: int = 0


@dataclass(frozen=True)
class Fleet:
    id: str
    definition: Definition
    clock: SlotClock
    reported_weather: WeatherReport
    flow_vph: dict[str, float]
    committed_slot: int
    claimed_slot: int
    kept_from_slot: int
    overrides: Overrides
    health: Health
    fusion_text: bytes
    flows_text: bytes
    legs_text: bytes
    wind_report: WeatherReport | None = None
    temperature_report: WeatherReport | None = None
    """These two are the latest reports to have given a wind, and a temperature."""
    late_slots: int = 0

    @cached_property
    def fusion(self) -> FusionState:
        return FusionState.model_validate_json(self.fusion_text)

    @cached_property
    def counted_sites(self) -> list[WatchedSite]:
        """The spec's sites, each with its legs in force."""
        return [self.with_legs_in_force(site) for site in self.spec.sites]

    @cached_property
    def _proposed_legs(self) -> dict[str, ProposedLegs]:
        return _LEGS_BY_SITE.validate_json(self.legs_text)

    def with_legs_in_force(self, site: WatchedSite) -> WatchedSite:
        """Return the site with the legs that it was given, or else those proposed."""
        proposed = self._proposed_legs.get(site.id)
        if site.legs or not proposed or (proposed.lat, proposed.lon) != (site.lat, site.lon):
            return site
        return site.model_copy(update={"legs": proposed.legs})

    @property
    def open_slot(self) -> int:
        """The first slot that no replica has begun to decide."""
        return max(self.clock.slot + self.spec.stepped, self.committed_slot, self.claimed_slot) + 1

    @property
    def oldest_kept_slot(self) -> int:
        """The oldest slot that the drones' histories still hold."""
        return max(self.clock.slot - self.spec.retention_slots, self.kept_from_slot)

    @property
    def oldest_schedule_slot(self) -> int:
        """The oldest slot whose schedule is kept. Schedules are written, and so dropped, two slots early."""
        return self.oldest_kept_slot + 2 if self.oldest_kept_slot else 0

    @property
    def spec(self) -> FleetSpec:
        return self.definition.spec

    @property
    def has_stale_weather(self) -> bool:
        observed_at = self.reported_weather.observed_at
        changed = self.steering_in(self.clock.slot).changed_weather
        if not observed_at or self.spec.simulated or changed.keys() - AIR_FIELDS:
            return False
        return (self.clock.now - observed_at).total_seconds() > WEATHER_STALE_S

    @property
    def unended_overrides(self) -> list[RankedOverride]:
        unended = [o for o in self.overrides.all if o.until_slot > max(self.clock.slot, o.from_slot)]
        return ranked(unended, self.open_slot)

    def is_silent(self, drone: Drone) -> bool:
        if drone.report.phase == "docked":
            return False
        unheard_slots = self.clock.slot - drone.report_slot
        return bool(drone.report.lost) or unheard_slots > self.spec.limits.silent_after_slots

    def steering_in(self, slot: int) -> Steering:
        return Steering.in_slot(self.overrides.all, slot)

    def limits_in(self, slot: int) -> Limits:
        return self.steering_in(slot).limits(self.spec.limits, self.health.drones)

    def confidence_in(self, slot: int) -> Floats:
        """Return the lower of the weather's confidence and the detectors', so that fog counts only once."""
        table, time_s = self.spec.confidence, self.clock.start_of(slot).timestamp()
        confidence = confidence_in(self.weather_in(slot), table)
        if not self.spec.perception.adapt_confidence:
            return confidence
        health = np.array([self.fusion.detector_health(modality, time_s) for modality in MODALITIES])
        return np.where(health < 1, np.minimum(confidence, as_array(table.day) * health), confidence)

    def flows_in(self, slot: int) -> Floats:
        """Return each site's flow (S,): as set through the API, else as lately counted, else as usual."""
        time, sites, given = self.clock.start_of(slot), self.spec.sites, self.flow_vph
        if any(site.hourly_vph for site in sites):  # Otherwise spare the decision the look-up of a zone.
            time = time.astimezone(self.definition.zone)
        counted = _FLOWS_BY_SITE.validate_json(self.flows_text)
        return np.array([given.get(s.id, present_flow_vph(s, counted.get(s.id), time)) for s in sites], float)

    def weather_in(self, slot: int) -> Weather:
        site = self.spec.sites[0]
        weather = self.reported_weather.model_copy(update=self.steering_in(slot).changed_weather)
        air = dict.fromkeys(AIR_FIELDS)
        if self.spec.docks:  # No other fleet has a use for them, and release 0.2's bridge refuses them.
            air = self.air_in(slot).fields
        return with_sun(weather.model_copy(update=air), site.lat, site.lon, self.clock.start_of(slot))

    def air_in(self, slot: int) -> Air:
        """Return the wind and temperature: each from the last override to give it, else the last report."""
        return Air.of(self.wind_report, self.temperature_report, self.steering_in(slot).changed_weather)
