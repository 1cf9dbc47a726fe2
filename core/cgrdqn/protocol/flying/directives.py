"""Operators' directives: releasing sorties, and holding, recalling or grounding drones."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from cgrdqn.model import settings
from cgrdqn.protocol.access import Why
from cgrdqn.protocol.fleets import Id
from cgrdqn.protocol.overrides import MAX_LIFE_S

DirectiveKind = Literal["release", "hold", "recall", "ground"]
"""A release lets sorties launch, and a hold stops that. A recall brings home those in the air.
A grounding is a hold and a recall."""


class Scope(settings.Frozen):
    """One sortie, drone or dock. With none of them, the whole fleet."""

    sortie: settings.Name | None = None
    drone: settings.Name | None = None
    dock: settings.Name | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if sum(name is not None for _, name in self) > 1:
            raise ValueError("give at most one of sortie, drone and dock")
        return self

    def covers(self, sortie: str | None, drone: str, dock: str) -> bool:
        return self.sortie in (None, sortie) and self.drone in (None, drone) and self.dock in (None, dock)

    def __str__(self) -> str:
        return next((f"{kind} {name}" for kind, name in self if name is not None), "the fleet")


class DirectiveRequest(settings.Frozen):
    kind: DirectiveKind
    scope: Scope = Scope()
    reason: Why
    expires_in_s: Annotated[int, Field(ge=1, le=MAX_LIFE_S), settings.NOT_BOOLEAN] | None = None
    """A release needs it, unless of one sortie. Without it, a hold or grounding lasts until cancelled."""
    assume_calm: bool = False
    """For a release: launch even while the wind is unknown, or stale and within the limits."""
    id: Id | None = None
    """Choosing it makes the request safe to repeat."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "release" and not (self.scope.sortie or self.expires_in_s):
            raise ValueError("a release is of one sortie, or for a period")
        if self.kind == "recall" and self.expires_in_s:
            raise ValueError("a recall has no period. To keep drones down as well, ground them")
        if self.kind in ("hold", "ground") and self.scope.sortie:  # The plan would only replace it.
            raise ValueError(f"{self.kind} a drone, a dock or the fleet, and not one sortie")
        if self.assume_calm and self.kind != "release":
            raise ValueError("assume_calm is only for a release")
        return self


class Directive(BaseModel):
    id: str
    kind: DirectiveKind
    scope: Scope
    assume_calm: bool = False
    author: str
    reason: str
    starts_at: datetime
    expires_at: datetime | None
    """Null if it lasts until it is cancelled."""
    sorties: list[str] = []
    """For a recall: those that were in the air when it was given."""
    drone: str | None = None
    launch: datetime | None = None
    """These two are of the one sortie that it names, if it names one that the service planned."""
    cancelled_by: str | None = None

    @property
    def summary(self) -> str:
        return f"{self.kind} {self.scope}" + ", assuming calm" * self.assume_calm

    def holds_at(self, time: datetime) -> bool:
        return not self.cancelled_by and (self.expires_at is None or time < self.expires_at)
