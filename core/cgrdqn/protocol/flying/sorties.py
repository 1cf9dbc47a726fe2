"""Sorties, and the plan that they make up."""

from datetime import UTC
from hashlib import blake2s
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

GapCause = Literal[
    "wind", "rain", "temperature", "zone", "out_of_range", "max_airborne", "separation", "too_few_drones"
]
Point = tuple[float, float]
"""Longitude, then latitude."""


class Visit(BaseModel):
    site: str
    arrive: AwareDatetime
    leave: AwareDatetime
    station: int = 0
    """0 for the drone that watches the site, and 1 on for those that join it in poor weather."""


class Transit(BaseModel):
    """The flight from a dock or station to the next: up or down to its height, then along its path."""

    path: list[Point]
    height_m: float
    passing_s: list[float] = []
    """How long after setting off it passes each point. Drones that keep to these times stay apart."""


class Sortie(BaseModel):
    """One flight from a dock and back. It is complete in itself: a drone needs nothing more to fly it."""

    id: str = ""
    """Made from its launch time and a digest of the rest, so the same sortie always has the same id."""
    drone: str
    dock: str
    launch: AwareDatetime
    land: AwareDatetime
    visits: list[Visit]
    path: list[Point]
    """From the dock and back to it."""
    energy_wh: float
    """Flight and sensing, as modelled."""
    transits: list[Transit]
    """One before each visit, which hovers where it ends, and then the way home."""
    height_m: float
    """Of its visits, above the dock."""
    launch_pct: float
    """The least charge with which it may launch."""
    pack: int = 0
    """Which of a swap dock's batteries it takes."""

    @model_validator(mode="after")
    def _has_an_id(self) -> Self:
        if not self.id:
            digest = blake2s(self.model_dump_json().encode(), digest_size=6).hexdigest()
            self.id = f"{self.launch.astimezone(UTC):%Y%m%dT%H%M%SZ}-{digest}"
        return self


class Gap(BaseModel):
    """Time that was asked for at a site, and is not watched."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    site: str
    since: AwareDatetime = Field(alias="from")
    until: AwareDatetime = Field(alias="to")
    cause: GapCause


class Plan(BaseModel):
    watched_share: float
    """Of the site-time asked for."""
    energy_wh: float
    unwatched: list[Gap]
    sorties: list[Sortie]
    notes: list[str]
    """What the plan had to assume, such as calm air where no wind is known."""
