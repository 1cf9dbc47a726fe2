"""What is stored of a docked fleet's sorties. A record that has been read is shared, so never change one."""

from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from pydantic import BaseModel

from cgrdqn.protocol.flying.directives import Directive
from cgrdqn.protocol.flying.flights import FlightState, FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn.sorties.upkeep.standing import Reason, Standing


class StandingPlan(BaseModel):
    standing: Standing = Standing()
    revision: str = ""
    """Of the spec that it was last checked against."""
    fingerprint: str = ""
    """Of the rest of what it was last checked against."""
    checked_at: datetime | None = None
    reasons: list[Reason] = []
    """Why it was last made again."""

    @property
    def is_finished(self) -> bool:
        """Whether its last check found nothing left to fly or to watch."""
        is_past = self.checked_at is not None and self.standing.until_s <= self.checked_at.timestamp()
        return is_past and not self.standing.sorties


class SortieVitals(BaseModel):
    """A docked fleet's metrics, as of the last check of its plan."""

    airborne_drones: int
    unreleased_sorties: int
    coming_gap_seconds: float
    wind_unknown: bool
    plan_checked_timestamp_seconds: float


class Flight(BaseModel):
    """A sortie that has had leave to launch, or may have. It never gets leave from another process."""

    sortie: Sortie
    instance: str | None
    seq: int
    """These two are of the check-in that asked."""
    cleared_at: datetime
    revision: str | None = None
    """That of the fleet's spec then."""
    released_by: str | None = None
    is_doubted: bool = False
    """Whether its leave is only presumed, because Redis restarted while it was due."""
    was_unused: bool = False
    """Whether it is known never to have launched."""
    flown: FlownSortie | None = None


class Ledger(BaseModel):
    """What has been allowed and what has happened, which no change of plan can alter."""

    run: str = ""
    """The run of Redis that it was last written in."""
    quiet_until: datetime | None = None
    """After a restart of Redis, no leave is given until drones have had time to say that they are up."""
    flights: dict[str, Flight] = {}
    """By drone, those that may be in the air."""
    ended: list[Flight] = []
    flown: list[FlownSortie] = []
    """Those whose visits still count towards what the survey asks."""
    directives: list[Directive] = []


class Heard(NamedTuple):
    """A drone's latest check-in."""

    instance: str
    seq: int
    at: datetime
    contested_until: datetime
    state: FlightState

    @staticmethod
    def parse(entry: bytes) -> "Heard":
        instance, seq, *times_ms, state = entry.split(b" ", 4)
        at, contested_until = (datetime.fromtimestamp(int(time_ms) / 1000, UTC) for time_ms in times_ms)
        return Heard(instance.decode(), int(seq), at, contested_until, FlightState.model_validate_json(state))


class Books(BaseModel):
    """The plan and the ledger at one instant, with what a save must find unchanged."""

    run: str = ""
    plan_version: str = ""
    plan: StandingPlan = StandingPlan()
    ledger_version: str = ""
    ledger: Ledger = Ledger()

    @cached_property
    def spent(self) -> set[str]:
        """The ids of the sorties that have had leave."""
        return {flight.sortie.id for flight in (*self.ledger.flights.values(), *self.ledger.ended)}

    @cached_property
    def waiting(self) -> list[Sortie]:
        """The planned sorties that have not."""
        return [sortie for sortie in self.plan.standing.sorties if sortie.id not in self.spent]
