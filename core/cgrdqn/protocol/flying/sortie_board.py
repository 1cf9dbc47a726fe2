"""A live fleet's sorties as operators see them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from cgrdqn.model.flight import Grounding
from cgrdqn.model.survey import Dock
from cgrdqn.model.zones import Zone
from cgrdqn.protocol.flying.briefings import Recall
from cgrdqn.protocol.flying.directives import Directive
from cgrdqn.protocol.flying.flights import FlownSortie, Phase
from cgrdqn.protocol.flying.sorties import GapCause, Sortie
from cgrdqn.protocol.tables import Table

SortieState = Literal["advice", "released", "held", "cleared", "airborne", "unconfirmed", "landed"]
"""`advice` awaits a release. `cleared` has had leave, and is not yet known to be up.
`unconfirmed` may be up: its drone has gone quiet, or the store may have lost its leave."""


class ShownSortie(Sortie):
    state: SortieState
    recall: Recall | None = None
    back_at: datetime | None = None
    """With a recall: an estimate of its landing, if the way home takes as long as was planned."""
    flown: FlownSortie | None = None
    """What happened, once it has landed. All the rest is as planned."""


class DockedDrone(BaseModel):
    """One of a dock's drones, as of its last check-in. Until the first, its state is null."""

    id: str
    dock: str
    phase: Phase | None = None
    battery_pct: float | None = None
    sortie: str | None = None
    heard_at: datetime | None = None
    unavailable: str | None = None
    """Why it is given no sortie, in words."""


class WindStatus(BaseModel):
    gust_m_s: float | None
    """At the survey's height, worked out from the wind at 10 m. Null if unknown."""
    mean_m_s: float | None
    """Likewise."""
    limit_m_s: float
    from_deg: float | None
    observed_at: datetime | None
    """Null if it is unknown, or is an override's."""
    age_s: int | None
    stale: bool
    grounded_by: Grounding | None
    """What in the weather rules out flying now."""

    @property
    def is_doubtful(self) -> bool:
        return self.gust_m_s is None or self.stale


class ComingGap(BaseModel):
    site: str
    since: datetime
    until: datetime
    cause: GapCause | Literal["held"]


class Charging(BaseModel):
    """An estimate of when a drone is being turned round and charged."""

    drone: str
    since: datetime
    until: datetime


class SortieBoard(BaseModel):
    time: datetime
    simulated: bool
    docks: list[Dock]
    zones: list[Zone]
    """Those in force now."""
    drones: list[DockedDrone]
    airborne: int
    """The drones that are up, or may be."""
    max_airborne: int
    wind: WindStatus
    sorties: list[ShownSortie]
    """By launch time: those that landed in the last hour, those up, and those planned."""
    charging: list[Charging]
    unreleased: int
    """How many planned sorties are only advice."""
    first_unreleased_at: datetime | None
    gaps: list[ComingGap]
    """As predicted, if every planned sortie is released."""
    directives: list[Directive]
    """Those in force, oldest first."""
    planned_at: datetime | None
    """When the plan last changed. Null until the first is made."""
    planned_until: datetime | None
    """How far ahead it reaches. No gap is predicted beyond that."""
    replanned_for: list[str]
    notes: list[str]
    """What the plan assumes, and what an operator should know."""


class ArchivedSortie(BaseModel):
    """A flown sortie as its drone reported it, beside its plan."""

    flown: FlownSortie
    planned_launch: datetime
    planned_energy_wh: float
    released_by: str | None
    """Null in a simulated fleet, whose sorties need no release."""

    @property
    def sites(self) -> str:
        return " > ".join(visit.site for visit in self.flown.visits)

    @property
    def on_station_s(self) -> float:
        return sum((visit.leave - visit.arrive).total_seconds() for visit in self.flown.visits)


class FlownPage(BaseModel):
    sorties: list[ArchivedSortie]
    """By planned launch, oldest first."""
    next_since: datetime | None
    """For the next page, its `since`. Null on the last."""


def flown_table(sorties: list[ArchivedSortie]) -> Table:
    own = [name for name in FlownSortie.model_fields if name != "visits"]
    rows = (
        [
            *(getattr(each.flown, name) for name in own),
            each.sites,
            each.on_station_s,
            each.planned_launch,
            each.planned_energy_wh,
            each.released_by,
        ]
        for each in sorties
    )
    return Table([*own, "sites", "on_station_s", "planned_launch", "planned_energy_wh", "released_by"], rows)
