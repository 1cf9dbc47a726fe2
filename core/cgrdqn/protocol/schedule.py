"""A schedule as users read it."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

Cause = Literal[
    "no_drone_in_reach",
    "weather",
    "link_or_load",
    "warming_up",
    "max_active",
    "power_cap",
    "scheduler",
    "override",
    "drone_unavailable",
]
Reason = Literal[
    "needed",
    "best_effort",
    "spare",
    "no_position",
    "silent",
    "low_battery",
    "no_site_in_reach",
    "not_needed",
    "left_dark",
    "max_active",
    "power_cap",
    "too_little_gain",
    "forced_on",
    "forced_off",
    "paused",
    "released",
    "faulty",
    "trial",
    "docked",
    "in_transit",
]


class Order(NamedTuple):
    """A level that an operator has set for a drone."""

    level: int
    reason: Reason
    detail: str


class SiteResult(BaseModel):
    id: str
    accuracy: float
    met: bool
    cause: Cause | None
    """Why it is unmet."""
    best_accuracy: float
    """The accuracy with every eligible drone warm and at the top level, ignoring K and the power cap."""
    detail: str | None = None
    """For `drone_unavailable`: which drones are missing, and why."""


class Command(BaseModel):
    drone: str
    active: bool
    level: int
    marginal_gain: float
    reason: Reason
    detail: str
    """The reason in words."""


class Schedule(BaseModel):
    """Each drone's command and each site's result. Accuracies are the model's predictions."""

    scheduler: str
    accuracy: float
    power_w: float
    reward: float
    max_active: int
    max_power_w: float
    sites: list[SiteResult]
    commands: list[Command]
