"""What the console draws: one slot of a fleet, and a run of slots."""

from datetime import datetime

from pydantic import BaseModel

from cgrdqn.model.settings import Limits, Modality, Weather
from cgrdqn.protocol.events import Event
from cgrdqn.protocol.faults import DroneFault
from cgrdqn.protocol.fleets import Clock
from cgrdqn.protocol.overrides import RankedOverride
from cgrdqn.protocol.schedule import Cause
from cgrdqn.protocol.traffic import TrafficFigure


class Cover(BaseModel):
    drone: str
    distance_m: float
    gain: float
    """The accuracy that it adds to the site, or would add at the top level if it is off."""


class SiteView(BaseModel):
    id: str
    name: str | None = None
    lat: float
    lon: float
    accuracy: float | None = None
    """Planned, as `met` is. Null in a slot with no schedule, as are `cause`, `best_accuracy` and `weight`."""
    met: bool = False
    cause: Cause | None = None
    detail: str | None = None
    achieved_accuracy: float | None = None
    achieved_met: bool | None = None
    """These two are of the view's `achieved_slot`."""
    best_accuracy: float | None = None
    weight: float | None = None
    traffic: TrafficFigure | None = None
    """The latest figure up to this slot. Null if no drone has seen the site."""
    cover: list[Cover] = []


class Bridged(BaseModel):
    """A bridge's latest report on an aircraft."""

    level: int
    confirmed_level: int | None = None
    acknowledged_level: int | None
    observed_level: int | None
    lost: bool
    switched: bool | None


class DroneView(BaseModel):
    id: str
    lat: float | None
    lon: float | None
    level: int = 0
    reason: str
    """Its command's reason, or `no_schedule`, or `not_heard` for a listed drone that has not reported."""
    detail: str
    silent: bool
    faults: tuple[DroneFault, ...] = ()
    """Those of its track record and, for the present slot, its flags."""
    trouble: Event | None = None
    """For the present slot: its latest trouble, if that goes on or ended in the last minute."""
    astray: bool = False
    """Whether its last report, from this slot or the previous, gave a level other than the commanded one."""
    reported_level: int | None = None
    reported_slot: int | None = None
    commanded_level: int | None = None
    """These three are of that report. `level` is of the view's slot, which may be the next one."""
    recharging: bool = False
    """Whether it has left with its battery under the reserve. `lat` and `lon` are then its station's."""
    bridged: Bridged | None = None
    """Only for the present slot."""
    battery_pct: float | None = None
    load: float | None = None
    delivery: float | None = None
    sensors: list[Modality] = []
    footprint_m: float = 0
    """One sigma of its widest sensor."""


class Decided(BaseModel):
    scheduler: str
    policy: str | None
    fallback: str | None
    accuracy: float
    power_w: float
    max_active: int
    max_power_w: float


class View(BaseModel):
    slot: int
    starts_at: datetime
    decided: Decided | None
    achieved_slot: int | None = None
    """The slot whose achieved figures are shown: this one if they are known, else the latest ended one."""
    achieved_accuracy: float | None = None
    limits: Limits
    sites: list[SiteView]
    drones: list[DroneView]

    # The rest is as of now, whichever slot is shown.
    clock: Clock
    slot_ms: int
    oldest_slot: int
    stepped: bool
    simulated: bool
    has_docks: bool
    timezone: str
    weather: Weather
    weather_observed_at: datetime | None
    weather_stale: bool
    overrides: list[RankedOverride]


class Column(BaseModel):
    """One slot of a timeline. Each string has one character per drone, in the timeline's order."""

    slot: int
    commanded: str
    """A level; `s` if silent; `-` if not in the fleet."""
    reported: str
    """A level, `-` if no report came, or `a` if it ran under its command as its sortie had it away."""
    accuracy: float
    min_site_accuracy: float
    """These two are planned."""
    achieved_accuracy: float | None = None
    achieved_min_site_accuracy: float | None = None
    """Null until the slot has ended."""
    power_w: float
    max_power_w: float
    vehicles: float | None
    """The mean fused count of the sites that were seen."""
    mean_load: float | None
    max_load: float | None


class Timeline(BaseModel):
    drones: list[str]
    columns: list[Column]
    """Newest first. A slot with no schedule has none."""
    next_before_slot: int | None


class ConsoleSettings(BaseModel):
    map_tiles: str | None = None
    map_credit: str = ""
