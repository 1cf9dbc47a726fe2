"""A snapshot: one moment of a fleet, written down by a user."""

import re
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import MAX_KEYS, read_text
from cgrdqn.model.settings import (
    MAX_DRONES,
    MAX_SITES,
    MODALITIES,
    Amount,
    Confidence,
    Frozen,
    Latitude,
    Level,
    Longitude,
    Name,
    Percent,
    Rules,
    Sensors,
    Share,
    Watts,
    at_most,
    refuse_repeats,
)
from cgrdqn.model.site import Site
from cgrdqn.model.state import Drones, FleetState, Sites, sensor_table, shares
from cgrdqn.model.weather import as_array

_MAX_BYTES = 4_000_000


class SnapshotSite(Site):
    weight: Amount = 1
    unmet_s: Amount = 0
    """How long it has gone unmet. When K is short, waiting sites get their turn."""


class SnapshotDrone(Frozen):
    id: Name
    lat: Latitude | None
    """Null while there is no fix."""
    lon: Longitude | None
    sensors: Sensors = MODALITIES
    unit_power_w: Watts = 10
    battery_pct: Percent | None = None
    load: Share = 0
    delivery: Share = 1
    level: Level = 0
    """The level in the previous slot; 0 is off."""
    silent: bool = False

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon, or null for both")
        return self


class Snapshot(Rules):
    confidence: Confidence = Confidence()
    sites: Annotated[tuple[SnapshotSite, ...], Field(min_length=1), at_most(MAX_SITES)]
    drones: Annotated[tuple[SnapshotDrone, ...], at_most(MAX_DRONES)]

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        refuse_repeats("site", (site.id for site in self.sites))
        refuse_repeats("drone", (drone.id for drone in self.drones))
        return self

    def state(self) -> FleetState:
        fleet = sorted(self.drones, key=lambda drone: drone.id)
        drones = Drones(
            ids=tuple(drone.id for drone in fleet),
            position=np.array([(drone.lat, drone.lon) for drone in fleet], float).reshape(-1, 2),
            velocity_m_s=np.zeros((len(fleet), 2)),
            sensors=sensor_table(drone.sensors for drone in fleet),
            unit_power_w=np.array([drone.unit_power_w for drone in fleet], float),
            battery_pct=np.array([drone.battery_pct for drone in fleet], float),
            load=np.array([drone.load for drone in fleet], float),
            load_trend=np.zeros(len(fleet)),
            delivery=np.array([drone.delivery for drone in fleet], float),
            delivery_evidence=np.full(len(fleet), np.inf),
            level=np.array([drone.level for drone in fleet], np.int64),
            silent=np.array([drone.silent for drone in fleet], bool),
        )
        sites = Sites(
            ids=tuple(site.id for site in self.sites),
            position=np.array([(site.lat, site.lon) for site in self.sites], float),
            weight=shares(np.array([site.weight for site in self.sites], float)),
            unmet_s=np.array([site.unmet_s for site in self.sites], float),
        )
        return FleetState(drones, sites, as_array(self.confidence), self)


def load_snapshot(path: Path) -> Snapshot:
    text = read_text(path, _MAX_BYTES)
    if re.subn(r'"\s*+:', "", text)[1] > MAX_KEYS:
        raise InputError(f"{path}: over {MAX_KEYS:,} keys, the limit")
    try:
        return Snapshot.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error.errors())}") from None
