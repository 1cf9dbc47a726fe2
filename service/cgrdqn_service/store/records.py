"""What the store holds, as Python values."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import Weather
from cgrdqn.model.weather import with_sun
from cgrdqn.scheduling.schedule import Schedule
from cgrdqn.wire import FleetSpec, Report


@dataclass(frozen=True)
class SlotClock:
    now_ms: int
    epoch_ms: int
    slot_ms: int

    @property
    def slot(self) -> int:
        return self.slot_at(self.now_ms)

    def slot_at(self, time_ms: int) -> int:
        return (time_ms - self.epoch_ms) // self.slot_ms

    def starts_in_ms(self, slot: int) -> int:
        return self.epoch_ms + slot * self.slot_ms - self.now_ms

    def start_of(self, slot: int) -> datetime:
        return datetime.fromtimestamp((self.epoch_ms + slot * self.slot_ms) / 1000, UTC)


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


class DroneMemory(NamedTuple):
    level: int = 0
    totals: tuple[float, float] = (0, 0)
    recent: tuple[float, float] = (0, 0)


class Memory(BaseModel):
    """What a decision leaves for the next. It is committed with the schedule, so any replica can carry on."""

    slot: int = -1
    drones: dict[str, DroneMemory] = {}
    unmet_s: dict[str, float] = {}


@dataclass(frozen=True)
class Fleet:
    id: str
    definition: Definition
    clock: SlotClock
    reported_weather: Weather
    flow_vph: dict[str, float]
    committed_slot: int

    @property
    def spec(self) -> FleetSpec:
        return self.definition.spec

    def weather_in(self, slot: int) -> Weather:
        site = self.spec.sites[0]
        return with_sun(self.reported_weather, site.lat, site.lon, self.clock.start_of(slot))


class HistoryEntry(NamedTuple):
    slot: int
    load: float | None
    north_m_s: float
    east_m_s: float
    battery_pct: float | None
    level: int
    commanded: int

    @staticmethod
    def middle(report: Report) -> str:
        """The fields that come from a report. The script adds the first and the last."""
        fields = [report.load, report.north_m_s, report.east_m_s, report.battery_pct, report.level]
        return json.dumps(fields, separators=(",", ":"))[1:-1]


@dataclass(frozen=True)
class Drone:
    id: str
    report: Report
    report_slot: int
    uploads_sent: int
    uploads_arrived: int


class SlotSchedule(Schedule):
    slot: int
    starts_at: datetime
    policy: str | None
    """The start of the policy file's SHA-256, if a policy decided."""
    fallback: str | None
    """Why `myopic` stood in for the fleet's scheduler, if it did."""
