"""Traffic figures, and the state of the frames that they are made from."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.protocol.answers import Page
from cgrdqn.protocol.tables import Table

FORECAST_QUARTERS = 4


class TrafficFigure(BaseModel):
    """What fusion made of one site in one slot."""

    slot: int
    time: datetime
    vehicles: float
    """Present within the site's radius, corrected for expected misses."""
    low: float
    """With `high`, a 90 % interval."""
    high: float
    detected: int
    """Distinct vehicles detected, before that correction."""
    speed_m_s: float | None
    flow_vph: float
    """Not counted, but worked out from the vehicles present over the last few minutes."""
    flow_from: Literal["speed", "dwell"]
    """Whether by their measured speed, or by the site's assumed `dwell_s`."""


class TrafficPage(Page):
    figures: list[TrafficFigure]


class SiteTraffic(BaseModel):
    id: str
    latest: TrafficFigure | None
    """Null if nobody has seen the site within the retention. That is unknown, not zero."""
    age_s: float | None
    forecast_vph: list[float | None]
    """For each quarter-hour from `forecast_from` on."""


class FleetTraffic(BaseModel):
    sites: list[SiteTraffic]
    forecast_from: datetime

    def table(self) -> Table:
        fields = list(TrafficFigure.model_fields)
        quarters = [f"forecast_vph_{number + 1}" for number in range(FORECAST_QUARTERS)]
        rows = (
            [
                site.id,
                *(getattr(site.latest, name, None) for name in fields),
                site.age_s,
                self.forecast_from,
                *site.forecast_vph,
            ]
            for site in self.sites
        )
        return Table(["site", *fields, "age_s", "forecast_from", *quarters], rows)


class SetAside(BaseModel):
    drone: str
    modality: Modality
    boot: int
    seq: int
    time: datetime
    cause: str


class FrameStatus(BaseModel):
    workers: dict[Modality, int]
    """How many are running that can take each kind of frame."""
    waiting: int
    """This fleet's frames, including those being worked on."""
    outcomes: dict[str, int]
    """Over the fleet's life."""
    set_aside: list[SetAside]
    """The latest, newest first."""
