"""The count report, from which every form of it is written. Its times are local, with their UTC offset."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import Basis, CountBin, Direction, PeriodVolumes, Turn

Form = Literal["html", "xlsx", "csv", "json", "utdf", "sumo"]
TableName = Literal["quarters", "hours", "peaks", "approaches", "comparison"]
Side = Literal["right", "left"]
HalfDay = Literal["morning", "evening"]


class ReportLeg(BaseModel):
    approach: Direction
    exit: Direction
    bearing_deg: float
    """The way it leads from the site, clockwise from true north."""


class Movement(BaseModel):
    code: str
    """As Synchro names it: NBL, or NBL2 for the sharper of two left turns."""
    approach: Direction
    turn: Turn
    exit: Direction


class ApproachSummary(BaseModel):
    approach: Direction
    vehicles: int
    heavy_share: float | None
    speeds: int
    mean_speed_m_s: float | None
    speed_85_m_s: float | None
    """The mean of the quarter-hours' 85th percentiles, weighted by the speeds measured in each."""
    longest_queue_vehicles: int | None
    longest_queue_m: float | None


class Summary(BaseModel):
    """A site's traffic from `start` to `end`. Only `vehicles` and `movements` can be estimates."""

    start: AwareDatetime
    end: AwareDatetime
    watched_s: float
    basis: Basis
    vehicles: float | None
    movements: dict[str, float]
    """By code."""
    unassigned: int
    heavy_share: float | None
    """Trucks and buses, among the vehicles seen whose movement and class are known."""
    approaches: list[ApproachSummary]


class PeakHour(Summary):
    half: HalfDay
    counted_quarters: int
    """How many quarter-hours of that morning or evening were counted throughout."""
    factor: float | None
    """The hour's volume over four times its largest quarter-hour's. Only a counted hour has one."""
    low: float | None
    high: float | None
    """For an estimate, the sums of the ends of its quarter-hours' 90 % intervals."""


class ComparedHour(BaseModel):
    start: AwareDatetime
    part: str
    """`total`, an approach such as NB, or a movement such as NBL."""
    basis: Basis
    vehicles: float
    reference_vehicles: float
    error_pct: float | None
    geh: float


class Agreement(BaseModel):
    level: Literal["site", "approach", "movement"]
    basis: Basis
    volumes: int
    error_pct: float | None
    """The sum of the absolute errors, over the sum of the reference's volumes."""
    bias_pct: float | None
    mean_geh: float
    geh_under_5_share: float


class Comparison(BaseModel):
    """Hourly volumes against those of another count."""

    reference_site: str | None = None
    same_dates: bool = False
    """If not, each hour is compared with the mean of that hour on the reference's days of the same kind."""
    reference_dates: list[date] = []
    note: str
    agreement: list[Agreement] = []
    hours: list[ComparedHour] = []


class SiteReport(BaseModel):
    site: WatchedSite
    drives_on: Side
    legs: list[ReportLeg]
    """In the order of the site's."""
    movements: list[Movement]
    seen: Summary
    """What was counted in the seconds watched, with nothing added for the rest of the period."""
    peaks: list[PeakHour]
    quarters: list[PeriodVolumes]
    hours: list[PeriodVolumes]
    """The clock hours that lie wholly in the period."""
    bins: list[CountBin]
    comparison: Comparison | None = None

    @property
    def title(self) -> str:
        return self.site.name or self.site.id


class CountReport(BaseModel):
    fleet: str
    simulated: bool
    timezone: str
    since: AwareDatetime
    until: AwareDatetime
    sites: Sequence[SiteReport]


class DrawnReport(BaseModel):
    """One site's report and its turning diagrams, made from the same counts."""

    report: CountReport
    diagrams: dict[Literal["seen"] | HalfDay, str]
    """As SVG: of all that was seen, and of the busiest peaks. One with no volumes is left out."""


class ReportOutline(BaseModel):
    """What a report would cover, so that it can be fetched site by site."""

    since: AwareDatetime
    until: AwareDatetime
    sites: list[str]


class BinList(BaseModel):
    simulated: bool
    timezone: str
    since: AwareDatetime
    until: AwareDatetime
    bins: list[CountBin]
    """By site, then time. A quarter-hour that nobody watched is left out."""
