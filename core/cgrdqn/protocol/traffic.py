"""Traffic figures, and the state of the frames that they are made from."""

from datetime import datetime

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.protocol.answers import Page
from cgrdqn.protocol.counting.counts import Basis
from cgrdqn.protocol.tables import Table

FORECAST_QUARTERS = 4


class TrafficFigure(BaseModel):
    """The fused estimate of the vehicles present at one site in one slot."""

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

    @property
    def whole_vehicles(self) -> int:
        """`vehicles`, rounded. A lone detection may be false and so count as under half, but gives 1."""
        return max(int(self.vehicles + 0.5), min(self.detected, 1))


class QuarterFlow(BaseModel):
    """A site's flow in one quarter-hour: counted, or estimated with a 90 % interval, or unknown."""

    start: datetime
    basis: Basis
    flow_vph: float | None
    low_vph: float | None
    high_vph: float | None
    counted: int
    """The vehicles counted in it so far, during `watched_s`."""
    watched_s: float


class TrafficPage(Page):
    figures: list[TrafficFigure]
    flows: tuple[QuarterFlow, ...] = ()
    """On the first page of a query with `since` or `until`: each quarter-hour in it that was watched,
    newest first, for up to 31 days back from the newest. They outlive the retention period."""
    flows_unavailable: str | None = None
    """Why the archive could not be read, if it could not."""


class SiteTraffic(BaseModel):
    id: str
    name: str | None = None
    latest: TrafficFigure | None
    """Null if no drone has seen the site within the retention period: traffic is unknown, not zero."""
    age_s: float | None
    flow: QuarterFlow
    """The last quarter-hour to have ended, or the running one if that has been watched for longer."""
    running: QuarterFlow
    """The running quarter-hour."""
    forecast_vph: list[float | None]
    """The forecast flow for each quarter-hour from `forecast_from` on."""


class FleetTraffic(BaseModel):
    sites: list[SiteTraffic]
    forecast_from: datetime
    flows_unavailable: str | None = None
    """Why the archive could not be read, if it could not. Every flow is then unknown."""

    def table(self) -> Table:
        fields = list(TrafficFigure.model_fields)
        quarters = [f"forecast_vph_{number + 1}" for number in range(FORECAST_QUARTERS)]
        header = ["site", *fields, "flow_vph", "flow_basis", "age_s", "forecast_from", *quarters]
        rows = (
            [
                site.id,
                *(getattr(site.latest, name, None) for name in fields),
                *(site.flow.flow_vph, site.flow.basis, site.age_s, self.forecast_from),
                *site.forecast_vph,
                *(site.flow.low_vph, site.flow.high_vph, site.flow.start, site.flow.watched_s, site.name),
            ]
            for site in self.sites
        )
        return Table([*header, "flow_low_vph", "flow_high_vph", "flow_start", "watched_s", "name"], rows)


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
