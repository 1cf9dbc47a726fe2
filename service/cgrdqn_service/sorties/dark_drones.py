"""Grounding a drone whose sensors stay dark on station, so that a spare takes its place."""

from contextlib import suppress
from hashlib import blake2s

from cgrdqn.errors import ConflictError
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.faults import FAULT_WORDS
from cgrdqn.protocol.flying.directives import DirectiveRequest, Scope
from cgrdqn.scheduling.delivery import has_failed_trials
from cgrdqn_service.faults import faults_of
from cgrdqn_service.sorties.directives import DirectiveControl
from cgrdqn_service.sorties.situation import Situation
from cgrdqn_service.store import Store

_SERVICE = Principal(id="service", name="the service", role="operator")
_FAILED_TRIALS = 2
_GROUNDED_S = 3_600
_ID_PREFIX = "dark-"


async def ground_dark_drones(store: Store, situation: Situation) -> bool:
    """Ground each drone in the air that keeps failing its trials, and return whether there was one.

    At most half of the fleet is kept down so, since a fault that they all share is not theirs.
    """
    ledger, fleet_id, docked = situation.books.ledger, situation.fleet.id, situation.dock_by_drone
    # One id for each sortie, so that an operator's undo stands.
    ids = {
        drone: _ID_PREFIX + blake2s(flight.sortie.id.encode(), digest_size=4).hexdigest()
        for drone, flight in ledger.flights.items()
    }
    given = {each.id for each in ledger.directives}
    drones = [drone for drone in ids if drone in docked and ids[drone] not in given]
    room = len(docked) // 2 - sum(each.id.startswith(_ID_PREFIX) for each in situation.directives)
    if not drones or room <= 0:
        return False
    record = (await store.fleets.get_whole(fleet_id)).memory.track_record(drones)
    faults, failed = faults_of(drones, record, {}), has_failed_trials(record, _FAILED_TRIALS)
    dark = [drone for drone, has_failed in zip(drones, failed, strict=True) if has_failed][:room]
    for drone in dark:
        request = DirectiveRequest(
            id=ids[drone],
            kind="ground",
            scope=Scope(drone=drone),
            reason=FAULT_WORDS[faults[drone][0]],
            expires_in_s=_GROUNDED_S,
        )
        with suppress(ConflictError):  # The ledger is full, or another replica came first.
            await DirectiveControl(store).give(fleet_id, request, _SERVICE)
    return bool(dark)
