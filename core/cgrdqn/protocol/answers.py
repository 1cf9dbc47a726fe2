"""The service's answers about the present and the past."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from cgrdqn.model.site import Leg
from cgrdqn.protocol.faults import DroneFault
from cgrdqn.protocol.reports import HeardDrone
from cgrdqn.protocol.schedule import Schedule


class SiteAchieved(BaseModel):
    id: str
    accuracy: float
    met: bool


class Achieved(BaseModel):
    """The sensing model's accuracy, given the levels really run and the uploads that arrived."""

    accuracy: float
    sites: list[SiteAchieved]


class SlotSchedule(Schedule):
    """A slot's schedule. Its figures are the planned ones, but for those under `achieved`."""

    slot: int
    starts_at: datetime
    policy: str | None
    """The start of the policy file's SHA-256, if a policy decided."""
    fallback: str | None
    """Why `margin` decided instead of the fleet's scheduler, if it did."""
    replica: str | None = None
    overrides: tuple[str, ...] = ()
    """The ids of the overrides in force."""
    achieved: Achieved | None = None
    """Null until the slot has ended and the next decision is made, and for a slot decided before 0.3."""


class Page(BaseModel):
    next_before_slot: int | None
    """Null on the last page."""


class SchedulePage(Page):
    schedules: list[SlotSchedule]


class LoadSample(BaseModel):
    slot: int
    time: datetime
    load: float | None
    battery_pct: float | None
    commanded: int
    level: int
    """The level that the drone reported running."""


class LoadPage(Page):
    samples: list[LoadSample]


class VehicleCount(BaseModel):
    slot: int
    time: datetime
    vehicles: int
    """The fused figure, to the nearest vehicle. In a slot from before 0.3, the most that one sensor saw."""


class VehiclePage(Page):
    counts: list[VehicleCount]


class FleetList(BaseModel):
    fleets: list[str]


class SiteStatus(BaseModel):
    id: str
    last_count: VehicleCount | None
    """Null if no drone has seen the site within the retention period."""
    name: str | None = None
    legs: tuple[Leg, ...] = ()
    legs_are: Literal["given", "proposed", "unknown"] = "unknown"
    """Given by the fleet's spec, or else proposed from the tracks once they show any."""


class SiteList(BaseModel):
    sites: list[SiteStatus]


class DroneStatus(HeardDrone):
    silent: bool
    report_slot: int
    commanded: int
    """The level commanded for that report's slot, to compare with its `level`."""
    delivery: float
    faults: tuple[DroneFault, ...] = ()


class FlaggedId(BaseModel):
    id: str
    faults: tuple[DroneFault, ...]


class DroneList(BaseModel):
    drones: list[DroneStatus]
    unreported: list[FlaggedId] = []
    """Ids that are flagged but have no report, such as one that has only uploaded."""


class Explanation(BaseModel):
    drone: str
    slot: int
    starts_at: datetime
    commanded: int
    level: int | None
    """The level that the drone reported running. Null if it did not report in that slot."""
    reason: str
    """Its command's reason, or `no_schedule`, or `not_in_fleet`."""
    answer: str


class LevelChange(BaseModel):
    drone: str
    was: int
    now: int


class Replay(BaseModel):
    original: SlotSchedule
    replayed: SlotSchedule
    changes: list[LevelChange]


class PeriodTotals(BaseModel):
    since: datetime
    until: datetime
    slots: int
    """Slots that had a schedule."""
    missed_slots: int
    """Slots with no schedule, in which every drone was off."""
    fallback_slots: int
    met_share: float | None
    """The achieved share of site-slots met, over `achieved_slots` and `missed_slots`, in which none is met.
    Null if there were schedules, but none has an achieved figure."""
    mean_accuracy: float | None
    """Achieved, likewise: the sensing model's, given the levels really run and the uploads that arrived."""
    commanded_wh: float
    sensing_wh: float
    """Sensing energy at the reported levels, or at the commanded ones where no report came.
    A bridged payload counts at the most that it may be running, reported or not."""
    always_on_wh: float
    """The sensing energy if every flying drone had run at the top level."""
    flight_wh: float
    """Flight energy, from the fleet's `hover_power_w`. No schedule changes it."""
    achieved_slots: int
    """Those of `slots` that have an achieved figure. Slots decided before release 0.3 have none."""
    planned_met_share: float
    """The share that the schedules expected, over `slots` and `missed_slots`."""
    planned_mean_accuracy: float


class Totals(BaseModel):
    total: PeriodTotals | None
    """Totals over the period that they state. Null if none of its slots has ended in the fleet's life."""
    hours: list[PeriodTotals]
    unmet_s: dict[str, float]
    """Seconds that each site was unmet in `achieved_slots`, longest first. Sites with none are left out."""
    planned_unmet_s: dict[str, float]
    """Likewise, as the schedules expected, in all scheduled slots."""
