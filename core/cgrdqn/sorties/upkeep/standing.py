"""What a repair is told, and what it hands on to the next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel

from cgrdqn.protocol.flying.flights import LINK_LOST_S, EarlyCause, FlightState, FlownSortie
from cgrdqn.protocol.flying.sorties import Gap, Sortie, Visit

Reason = Literal[
    "horizon", "survey", "weather", "zones", "incident", "fleet", "battery", "missed", "came_home", "landed"
]
"""Why a plan was made again. `fleet` is a drone going out of service or coming back, `came_home` a sortie
that was cut short, and `landed` a drone that came free while a gap is near."""


class Heard(NamedTuple):
    state: FlightState
    at_s: float


@dataclass(frozen=True)
class News:
    now_s: float
    drones: Mapping[str, Heard]
    """Each drone's latest word. One that has never spoken is not counted on."""
    launched: Collection[str] = ()
    """The ids of the sorties that were given leave to launch."""
    flown: Sequence[FlownSortie] = ()
    """Every one that has landed since `repair.matters_since_s`."""
    held: Collection[str] = ()
    """Drones that are not to launch."""
    recalled: Collection[str] = ()
    """Drones that are to come home now, and not to launch."""
    notice_s: float = 10
    """How long a new sortie needs to be released and to reach its drone."""

    def is_silent(self, drone: str) -> bool:
        return drone not in self.drones or self.now_s - self.drones[drone].at_s > LINK_LOST_S

    def may_launch(self, drone: str) -> bool:
        if self.is_silent(drone) or drone in self.held or drone in self.recalled:
            return False
        state = self.drones[drone].state
        return state.drone_fit and state.dock_fit


class Recall(BaseModel):
    """When a drone is to turn for home, ahead of its sortie's time."""

    leave_s: float
    cause: EarlyCause


class Drain(BaseModel):
    """A drone's recent use of its battery in flight, and its last reading."""

    used_wh: float = 0
    flown_s: float = 0
    sortie: str
    at_s: float
    battery_pct: float


class Standing(BaseModel):
    """The plan in force. The default is where a survey begins."""

    sorties: list[Sortie] = []
    """Those in the air and those to come, in order of launch. A sortie never changes."""
    recalls: dict[str, Recall] = {}
    """By sortie id. One may be brought forward, but is never put back or lifted."""
    gaps: list[Gap] = []
    notes: list[str] = []
    planned_s: float = 0
    until_s: float = 0
    windy_until_s: float = 0
    """Nothing flies until then, as a drone met more wind than was forecast."""
    basis: dict[Reason, str] = {}
    """Digests of what it was planned for."""
    drains: dict[str, Drain] = {}
    unreported: dict[str, list[Visit]] = {}
    """By sortie id, the visits that a drone is taken to have made until it says what it flew."""
