"""What the planner is given: the survey, the fleet, the forecast, and what has been flown so far."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timezone
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import ConfidenceTable, Rules, Weather
from cgrdqn.model.site import WatchedSite
from cgrdqn.model.survey import Dock, Span, Survey
from cgrdqn.model.zones import Zone
from cgrdqn.protocol.flying.sorties import Sortie, Visit


class Incident(NamedTuple):
    """A site to be watched without a break for a while, whatever the survey asks."""

    site: str
    since_s: float
    until_s: float
    priority: float


@dataclass(frozen=True)
class Problem:
    survey: Survey
    timezone: ZoneInfo
    sites: Sequence[WatchedSite]
    docks: Sequence[Dock]
    airframe: Airframe
    rules: Rules
    forecast: Sequence[tuple[float, Weather]]
    """Unix times in order, each with the weather from then on. The first also holds before its time."""
    confidence: ConfidenceTable = field(default_factory=ConfidenceTable)
    loss: float = 0
    """The share of packets that links are expected to lose."""
    zones: Sequence[Zone] = ()
    incidents: Sequence[Incident] = ()
    notes: Sequence[str] = ()
    """What was assumed in posing it. The plan repeats these."""

    @cached_property
    def windows(self) -> list[Span]:
        return self.survey.spans(self.timezone)

    def local(self, time_s: float) -> datetime:
        """Return a local time with a fixed offset, so that sums with it are right when the clocks change."""
        moment = datetime.fromtimestamp(time_s, self.timezone)
        return datetime.fromtimestamp(time_s, timezone(moment.replace(tzinfo=UTC) - moment.astimezone(UTC)))

    def weather_at(self, time_s: float) -> Weather:
        return self.forecast[max(0, bisect_right(self.forecast, time_s, key=lambda step: step[0]) - 1)][1]


class Pack(NamedTuple):
    """A battery, with its charge when it came back to the dock."""

    charge_wh: float
    back_s: float


class DroneStatus(NamedTuple):
    landed_s: float
    """When it landed, or will. It can launch again a turnaround later."""
    packs: tuple[Pack, ...]


@dataclass(frozen=True)
class Progress:
    """Where a survey stands. By default it has not begun, and every drone is docked and charged."""

    now_s: float = 0
    """Nothing is launched before this."""
    drones: Mapping[str, DroneStatus] = field(default_factory=dict)
    out_of_service: frozenset[str] = frozenset()
    """Drones that are given no sortie."""
    visits: Sequence[Visit] = ()
    """Those flown, under way, or settled in some other way. They count as watched."""
    sorties: Sequence[Sortie] = ()
    """Those in the air or settled. New ones keep clear of them. What they watch belongs in `visits`."""
    cut_short: Collection[str] = ()
    """The ids of those that come home early, and so are given more room."""
    notice_s: float = 0
    """How long before `now_s` the present is. Gaps are listed from the present."""
