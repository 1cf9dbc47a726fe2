"""Traffic figures, and the state of the frames that they are made from."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.protocol.answers import Page
from cgrdqn.protocol.tables import Table

FORECAST_QUARTERS = 4


class TrafficFigure(BaseModel):
    """The fused traffic estimate for one site in one slot."""

    slot: int
    time: datetime
    vehicles: float
    """Vehicles present within the site's radius, corrected for expected misses."""
    low: float
    """`low` and `high` bound a 90 % interval for `vehicles`."""
    high: float
    detected: int
    """Distinct vehicles detected, before that correction."""
    speed_m_s: float | None
    flow_vph: float
    """An estimate, not a count: derived from the vehicles present over the last few minutes."""
    flow_from: Literal["speed", "dwell"]
    """Whether the flow uses the vehicles' measured speed, or the site's assumed `dwell_s`."""


class TrafficPage(Page):
    figures: list[TrafficFigure]


class SiteTraffic(BaseModel):
    id: str
    latest: TrafficFigure | None
    """Null if no drone has seen the site within the retention period: traffic is unknown, not zero."""
    age_s: float | None
    forecast_vph: list[float | None]
    """The forecast flow for each quarter-hour from `forecast_from` on."""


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
    """The number of running workers that can process each modality."""
    waiting: int
    """This fleet's queued frames, including those being processed."""
    outcomes: dict[str, int]
    """The number of frames with each outcome, over the fleet's life."""
    set_aside: list[SetAside]
    """The latest frames that could not be processed, newest first."""
