"""Operators' overrides, and their combined effect in a slot."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from cgrdqn.model import settings
from cgrdqn.protocol.access import Why
from cgrdqn.protocol.changes import Change, ForceDrone, Pause, Release, SetLimits, SetPriority, SetWeather
from cgrdqn.protocol.fleets import Id
from cgrdqn.protocol.schedule import Order

MAX_LIFE_S = 31 * 86_400
_LEAST_THRESHOLD = 0.1


class OverrideRequest(settings.Frozen):
    change: Change
    reason: Why
    expires_in_s: Annotated[int, Field(ge=1, le=MAX_LIFE_S), settings.NOT_BOOLEAN]
    """Counted from its first slot, and rounded up to whole slots."""
    id: Id | None = None
    """Choosing it makes the request safe to repeat."""

    @model_validator(mode="after")
    def _threshold_means_something(self) -> Self:
        threshold = self.change.min_accuracy if isinstance(self.change, SetLimits) else None
        if threshold is not None and threshold < _LEAST_THRESHOLD:
            raise ValueError(
                f"min_accuracy must be at least {_LEAST_THRESHOLD}, or a site that is hardly seen would "
                "count as met. It is a share: 0.9 is 90 %"
            )
        return self


class Override(BaseModel):
    id: str
    change: Change
    summary: str
    """The change in words."""
    author: str
    reason: str
    from_slot: int
    until_slot: int
    """The first slot in which it no longer holds."""
    starts_at: datetime
    expires_at: datetime
    cancelled_by: str | None = None


class RankedOverride(Override):
    outranked_by: list[str] = []
    """The ids of the overrides that now apply in its place."""
    partly_outranked: bool = False
    """Whether some of it still applies."""


class OverrideList(BaseModel):
    overrides: list[RankedOverride]


class Warnings(BaseModel):
    warnings: list[str] = []
    """The harm that an override may do, and the overrides that it outranks, in words."""


class MadeOverride(Warnings, Override):
    """An override that has just been set."""


def ranked(overrides: list[Override], slot: int) -> list[RankedOverride]:
    """Return the overrides, oldest first, each with those that outrank it in `slot`."""
    in_force = [override for override in overrides if override.until_slot > slot]
    deciders = {subject: override.id for override in in_force for subject in override.change.subjects}
    pauses = [override.id for override in in_force if isinstance(override.change, Pause)]

    def rank(override: Override) -> RankedOverride:
        change, own = override.change, {override.id}
        by = {deciders[subject] for subject in change.subjects} if override.until_slot > slot else set()
        if pauses and by == own and isinstance(change, ForceDrone) and change.level:
            by = set(pauses)
        return RankedOverride(**dict(override), outranked_by=sorted(by - own), partly_outranked=by > own)

    return list(map(rank, overrides))


@dataclass
class Steering:
    """The combined effect of the overrides in force in one slot. Where two conflict, the later wins."""

    ids: list[str] = field(default_factory=list)
    orders: dict[str, Order] = field(default_factory=dict)
    """By drone, oldest first."""
    pause: Order | None = None
    priority: dict[str, float] = field(default_factory=dict)
    changed_limits: dict[str, float] = field(default_factory=dict)
    changed_weather: dict[str, float] = field(default_factory=dict)

    @classmethod
    def in_slot(cls, overrides: Iterable[Override], slot: int) -> Self:
        steering = cls()
        for override in overrides:
            if override.from_slot <= slot < override.until_slot:
                steering._add(override)
        return steering

    def limits(self, own: settings.Limits, drones: int) -> settings.Limits:
        """Return the limits in force. A default power cap follows the fleet's own K, not a changed one."""
        cap = {"max_power_w": own.for_fleet_of(drones)[1]} if "max_active" in self.changed_limits else {}
        return own.model_copy(update=cap | self.changed_limits)

    def orders_for(self, drones: Iterable[str]) -> dict[str, Order]:
        return dict.fromkeys(drones, self.pause) | self.released if self.pause else self.orders

    @property
    def released(self) -> dict[str, Order]:
        return {drone: order for drone, order in self.orders.items() if order.reason == "released"}

    def _add(self, override: Override) -> None:
        self.ids.append(override.id)
        by = f"by {override.author}: {override.reason}"
        match override.change:
            case ForceDrone(drone=drone, level=level):
                self.orders.pop(drone, None)
                on = Order(level, "forced_on", f"forced on {by}")
                self.orders[drone] = on if level else Order(0, "forced_off", f"forced off {by}")
            case Release(drone=drone):
                self.orders.pop(drone, None)
                self.orders[drone] = Order(0, "released", f"its place was released {by}")
            case Pause():
                self.pause = Order(0, "paused", f"the fleet was paused {by}")
            case SetPriority(site=site, priority=priority):
                self.priority[site] = priority
            case SetLimits() as limits:
                self.changed_limits |= limits.changed
            case SetWeather() as weather:
                self.changed_weather |= weather.changed
