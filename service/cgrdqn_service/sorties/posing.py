"""From a fleet's situation to what a repair is given."""

from hashlib import blake2s

from cgrdqn.model.settings import Rules, Weather
from cgrdqn.protocol.changes import SetPriority
from cgrdqn.sorties.problem import Incident, Problem
from cgrdqn.sorties.upkeep.standing import Heard, News
from cgrdqn_service.sorties.situation import Situation

_NOTICE_S = 10
_ADVICE_NOTICE_S = 120
"""While sorties are released one by one, a new one leaves an operator this long to read it."""


def problem_of(situation: Situation) -> Problem:
    """Return the survey, with the weather now as its forecast."""
    fleet, spec = situation.fleet, situation.fleet.spec
    return Problem(
        situation.survey,
        situation.survey.timezone or fleet.definition.zone,
        spec.sites,
        spec.docks,
        situation.airframe,
        Rules(limits=situation.limits, sensing=spec.sensing, reward=spec.reward),
        [(0, _weather(situation))],
        spec.confidence,
        zones=spec.zones,
        incidents=_incidents(situation),
    )


def news_of(situation: Situation) -> News:
    ledger, docked = situation.books.ledger, situation.dock_by_drone
    # Until its own process is heard, another's word that the drone is docked says nothing of its flight.
    unsure = {
        drone
        for drone, flight in ledger.flights.items()
        if (last := situation.heard.get(drone))
        and last.state.phase == "docked"
        and last.instance != flight.instance
    }
    recalled = {sortie for directive in situation.directives for sortie in directive.sorties}
    is_released = any(each.kind == "release" and not each.scope.sortie for each in situation.directives)
    return News(
        now_s=situation.now.timestamp(),
        drones={
            drone: Heard(last.state, last.at.timestamp())
            for drone, last in situation.heard.items()
            if drone in docked and drone not in unsure
        },
        launched=situation.books.spent,
        flown=ledger.flown,
        held={drone for drone in docked if situation.barring(drone)},
        recalled={
            drone
            for drone, flight in ledger.flights.items()
            if flight.sortie.id in recalled or situation.barring(drone, "ground")
        },
        notice_s=_NOTICE_S if situation.fleet.spec.simulated or is_released else _ADVICE_NOTICE_S,
    )


def fingerprint(situation: Situation, news: News) -> str:
    """Return a digest of all that calls for a repair at once when it changes."""
    parts = (
        situation.fleet.definition.revision,
        situation.books.ledger_version,
        _weather(situation),
        situation.limits,
        _incidents(situation),
        [drone for drone in situation.dock_by_drone if news.may_launch(drone)],
    )
    return blake2s(repr(parts).encode(), digest_size=8).hexdigest()


def _weather(situation: Situation) -> Weather:
    """Return the weather, with no sun unless one was given, so that it follows the clock."""
    fleet = situation.fleet
    given = fleet.reported_weather.model_copy(update=fleet.steering_in(fleet.open_slot).changed_weather)
    return Weather(**given.model_dump(include={*Weather.model_fields}) | fleet.air_in(fleet.open_slot).fields)


def _incidents(situation: Situation) -> list[Incident]:
    """Return an incident for each override that raises a site's priority."""
    own = {site.id: site.priority for site in situation.fleet.spec.sites}
    return [
        Incident(
            change.site, override.starts_at.timestamp(), override.expires_at.timestamp(), change.priority
        )
        for override in situation.fleet.unended_overrides
        if isinstance(change := override.change, SetPriority)
        and change.priority > own.get(change.site, change.priority)
    ]
