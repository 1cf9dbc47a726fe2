"""A live fleet at one instant, and what follows from it: its weather, confidence, flows and retention."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from cgrdqn.model.arrays import Floats
from cgrdqn.model.geodesy import Places
from cgrdqn.model.settings import MODALITIES, Weather
from cgrdqn.model.weather import as_array, confidence_in, with_sun
from cgrdqn.protocol.fleets import WEATHER_STALE_S, FleetSpec, WeatherReport
from cgrdqn.protocol.overrides import Override, OverrideList, Steering
from cgrdqn.protocol.reports import Report
from cgrdqn.traffic.fusion_state import FusionState
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.tally import planned

MAX_BACKLOG = 8
"""The most frames of one drone that may wait for a worker."""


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
    def site_position(self) -> Floats:
        return np.array([(site.lat, site.lon) for site in self.spec.sites])

    @cached_property
    def site_places(self) -> Places:
        return Places(self.site_position)

    @cached_property
    def site_radius_m(self) -> Floats:
        return np.array([site.radius_m for site in self.spec.sites])


@dataclass(frozen=True)
class Overrides:
    """A fleet's overrides as stored, oldest first."""

    text: bytes

    @cached_property
    def all(self) -> list[Override]:
        return OverrideList.model_validate_json(self.text).overrides if self.text else []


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

    @cached_property
    def fusion(self) -> FusionState:
        return FusionState.model_validate_json(self.fusion_text)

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
        if not observed_at or self.spec.simulated or self.steering_in(self.clock.slot).weather:
            return False
        return (self.clock.now - observed_at).total_seconds() > WEATHER_STALE_S

    @property
    def unended_overrides(self) -> list[Override]:
        return [o for o in self.overrides.all if o.until_slot > max(self.clock.slot, o.from_slot)]

    def is_silent(self, drone: Drone) -> bool:
        unheard_slots = self.clock.slot - drone.report_slot
        return bool(drone.report.lost) or unheard_slots > self.spec.limits.silent_after_slots

    def steering_in(self, slot: int) -> Steering:
        return Steering.in_slot(self.overrides.all, slot)

    def confidence_in(self, slot: int) -> Floats:
        """Return the lower of the weather's confidence and the detectors', so that fog counts only once."""
        table, time_s = self.spec.confidence, self.clock.start_of(slot).timestamp()
        confidence = confidence_in(self.weather_in(slot), table)
        if not self.spec.perception.adapt_confidence:
            return confidence
        health = np.array([self.fusion.detector_health(modality, time_s) for modality in MODALITIES])
        return np.where(health < 1, np.minimum(confidence, as_array(table.day) * health), confidence)

    def flows_in(self, slot: int) -> Floats:
        """Return each site's flow (S,): as set through the API, else as lately fused, else its usual flow."""
        time_s, given = self.clock.start_of(slot).timestamp(), self.flow_vph
        fused = (self.fusion.flow_vph(site.id, site.traffic_vph, time_s) for site in self.spec.sites)
        return np.array([given.get(site.id, flow) for site, flow in zip(self.spec.sites, fused, strict=True)])

    def weather_in(self, slot: int) -> Weather:
        site, weather = self.spec.sites[0], self.steering_in(slot).weather or self.reported_weather
        return with_sun(weather, site.lat, site.lon, self.clock.start_of(slot))
