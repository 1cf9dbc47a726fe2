"""A docked fleet at one instant: its books, its drones' check-ins and its weather, and what follows."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from cgrdqn.errors import ConflictError
from cgrdqn.model.energy import Airframe
from cgrdqn.model.flight import grounding, wind_at
from cgrdqn.model.settings import Limits
from cgrdqn.model.survey import Survey
from cgrdqn.protocol.fleets import WEATHER_STALE_S
from cgrdqn.protocol.flying.briefings import Recall
from cgrdqn.protocol.flying.directives import Directive, DirectiveKind
from cgrdqn.protocol.flying.flights import LAUNCH_GRACE_S
from cgrdqn.protocol.flying.sortie_board import WindStatus
from cgrdqn.protocol.flying.sorties import Sortie
from cgrdqn_service.fleet import Fleet
from cgrdqn_service.store.flying.records import Books, Heard

GRACE = timedelta(seconds=LAUNCH_GRACE_S)
EARLY = timedelta(seconds=2)
"""How long before its time a sortie may have leave, since a drone's idea of the time is a little out."""


def flying_parts(fleet: Fleet) -> tuple[Survey, Airframe]:
    if not (fleet.spec.survey and fleet.spec.airframe):
        raise ConflictError("this fleet has no docks, so it flies no sorties. Register a scenario with some")
    return fleet.spec.survey, fleet.spec.airframe


@dataclass(frozen=True)
class Situation:
    fleet: Fleet
    books: Books
    heard: dict[str, Heard]
    """By drone. Empty where it is not needed, as for a plain check-in."""

    @cached_property
    def now(self) -> datetime:
        return self.fleet.clock.now

    @property
    def survey(self) -> Survey:
        return flying_parts(self.fleet)[0]

    @property
    def airframe(self) -> Airframe:
        return flying_parts(self.fleet)[1]

    @property
    def dock_by_drone(self) -> dict[str, str]:
        return self.fleet.definition.dock_by_drone

    @cached_property
    def limits(self) -> Limits:
        return self.fleet.limits_in(self.fleet.open_slot)

    @property
    def max_airborne(self) -> int:
        return len(self.dock_by_drone) if self.limits.max_airborne is None else self.limits.max_airborne

    @property
    def endurance(self) -> timedelta:
        """Longer than any flight: a whole battery, at well under the power of a hover."""
        return timedelta(hours=1.25 * self.airframe.battery_wh / self.airframe.hover_power_w)

    @cached_property
    def airborne(self) -> set[str]:
        """The drones that may be up: those with leave, and any other that last said that it was."""
        since = self.now - self.endurance
        said = {
            drone for drone, last in self.heard.items() if last.state.phase != "docked" and last.at > since
        }
        return said | self.books.ledger.flights.keys()

    @cached_property
    def wind(self) -> WindStatus:
        slot, height_m = self.fleet.open_slot, self.survey.height_m  # So that an override counts at once.
        weather, observed_at = self.fleet.weather_in(slot), self.fleet.air_in(slot).wind_observed_at
        wind = wind_at(weather, height_m)
        age_s = max(0, round((self.now - observed_at).total_seconds())) if observed_at else None
        return WindStatus(
            gust_m_s=round(wind.gust_m_s, 2) if wind else None,
            mean_m_s=round(wind.mean_m_s, 2) if wind else None,
            limit_m_s=self.airframe.max_wind_m_s,
            from_deg=wind.from_deg if wind else None,
            observed_at=observed_at,
            age_s=age_s,
            stale=(age_s or 0) > WEATHER_STALE_S,
            grounded_by=grounding(self.airframe, weather, height_m),
        )

    @cached_property
    def directives(self) -> list[Directive]:
        return [each for each in self.books.ledger.directives if each.holds_at(self.now)]

    @cached_property
    def coming(self) -> list[Sortie]:
        """The planned sorties that may still be launched. There are none until a new spec has its plan."""
        if self.books.plan.revision != self.fleet.definition.revision:
            return []
        return [sortie for sortie in self.books.waiting if sortie.launch + GRACE >= self.now]

    def barring(self, drone: str, *kinds: DirectiveKind) -> Directive | None:
        """Return a directive of these kinds that covers a drone. By default, a grounding or a hold."""
        dock, kinds = self.dock_by_drone.get(drone, ""), kinds or ("hold", "ground")
        covering = (d for d in self.directives if d.kind in kinds and d.scope.covers(None, drone, dock))
        return max(covering, key=lambda directive: directive.kind == "ground", default=None)

    def releases(self, sortie: Sortie) -> list[Directive]:
        """Return the releases that cover a sortie now, and will at its time."""
        return [
            each
            for each in self.directives
            if each.kind == "release"
            and each.scope.covers(sortie.id, sortie.drone, sortie.dock)
            and each.holds_at(sortie.launch)
        ]

    def is_in_spec(self, sortie: Sortie) -> bool:
        """Return whether the fleet still has a sortie's drone and sites."""
        sites = self.fleet.definition.site_ids
        return sortie.drone in self.dock_by_drone and all(visit.site in sites for visit in sortie.visits)

    def recall(self, drone: str, sortie: str) -> Recall | None:
        """Return when a drone must leave a sortie early. Operators and the weather do not wait for a plan."""
        recalled = any(sortie in each.sorties for each in self.directives)
        flight = self.books.ledger.flights.get(drone)
        if recalled or self.barring(drone, "ground") or (flight and not self.is_in_spec(flight.sortie)):
            return Recall(sortie=sortie, at=self.now, cause="recalled")
        if self.wind.grounded_by:
            return Recall(sortie=sortie, at=self.now, cause=self.wind.grounded_by)
        if planned := self.books.plan.standing.recalls.get(sortie):
            return Recall(sortie=sortie, at=datetime.fromtimestamp(planned.leave_s, UTC), cause=planned.cause)
        return None
