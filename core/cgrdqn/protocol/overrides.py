"""Operators' overrides, and their combined effect in a slot."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from cgrdqn.model import settings
from cgrdqn.protocol.access import Why
from cgrdqn.protocol.fleets import Id
from cgrdqn.protocol.reports import DroneId
from cgrdqn.protocol.schedule import Order

MAX_LIFE_S = 31 * 86_400


class ForceDrone(settings.Frozen):
    kind: Literal["drone"]
    drone: DroneId
    level: settings.Level
    """0 holds it off."""

    def __str__(self) -> str:
        return f"drone {self.drone} " + (f"on at level {self.level}" if self.level else "off")


class Release(settings.Frozen):
    """Confirms that a lost drone is not sensing, which frees its place under K. The drone is held off."""

    kind: Literal["release"]
    drone: DroneId

    def __str__(self) -> str:
        return f"drone {self.drone} released"


class SetPriority(settings.Frozen):
    kind: Literal["priority"]
    site: settings.Name
    priority: settings.Amount
    """Replaces the site's own priority, whose default is 1."""

    def __str__(self) -> str:
        return f"site {self.site} at priority {self.priority:g}"


class Pause(settings.Frozen):
    """Switches every drone off, even one that is forced on."""

    kind: Literal["pause"]

    def __str__(self) -> str:
        return "fleet paused"


class SetLimits(settings.Frozen):
    """Changes the fleet's limits. A limit that is left out stays as it is."""

    kind: Literal["limits"]
    max_active: settings.DroneCount | None = None
    max_power_w: settings.Amount | None = None
    min_accuracy: settings.Share | None = None
    battery_reserve_pct: settings.Percent | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changed:
            raise ValueError("give max_active, max_power_w, min_accuracy or battery_reserve_pct")
        return self

    @property
    def changed(self) -> dict[str, float]:
        return self.model_dump(exclude={"kind"}, exclude_none=True)

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self.changed.items())


class SetWeather(settings.Frozen):
    """Replaces the reported weather, but for any wind or temperature that it leaves out."""

    kind: Literal["weather"]
    weather: settings.Weather

    def __str__(self) -> str:
        weather = self.weather
        air = {
            "wind {:g} m/s": weather.wind_m_s,
            "gusts {:g} m/s": weather.gust_m_s,
            "{:g} °C": weather.temperature_c,
        }
        given = "".join(f", {form.format(value)}" for form, value in air.items() if value is not None)
        return f"visibility {weather.visibility_m:g} m, rain {weather.precipitation_mm_h:g} mm/h{given}"


Change = Annotated[
    ForceDrone | Release | SetPriority | Pause | SetLimits | SetWeather, Field(discriminator="kind")
]


class OverrideRequest(settings.Frozen):
    change: Change
    reason: Why
    expires_in_s: Annotated[int, Field(ge=1, le=MAX_LIFE_S), settings.NOT_BOOLEAN]
    """Counted from its first slot, and rounded up to whole slots."""
    id: Id | None = None
    """Choosing it makes the request safe to repeat."""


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


class OverrideList(BaseModel):
    overrides: list[Override]


@dataclass
class Steering:
    """The combined effect of the overrides in force in one slot. Where two conflict, the later wins."""

    ids: list[str] = field(default_factory=list)
    orders: dict[str, Order] = field(default_factory=dict)
    """By drone, oldest first."""
    pause: Order | None = None
    priority: dict[str, float] = field(default_factory=dict)
    changed_limits: dict[str, float] = field(default_factory=dict)
    weather: settings.Weather | None = None

    @classmethod
    def in_slot(cls, overrides: Iterable[Override], slot: int) -> Self:
        steering = cls()
        for override in overrides:
            if override.from_slot <= slot < override.until_slot:
                steering._add(override)
        return steering

    def limits(self, own: settings.Limits) -> settings.Limits:
        return own.model_copy(update=self.changed_limits)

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
            case SetWeather(weather=weather):
                self.weather = weather
