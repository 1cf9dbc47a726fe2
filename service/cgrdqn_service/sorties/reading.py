"""Reading a docked fleet's situation, for a change that is saved only if it has not changed meanwhile."""

import logging

from cgrdqn.errors import BusyError
from cgrdqn_service.sorties.bookkeeping import after_restart
from cgrdqn_service.sorties.situation import Situation, flying_parts
from cgrdqn_service.store import Store

log = logging.getLogger(__name__)

ATTEMPTS = 50
CONTENDED = "others keep changing this fleet's sorties. Nothing was changed, so try again"


async def read_situation(store: Store, fleet_id: str, *, with_drones: bool = True) -> Situation:
    """Return the situation. If Redis has restarted, first allow for what it may have lost."""
    for _ in range(ATTEMPTS):
        books = await store.sorties.books(fleet_id)
        fleet = await store.fleets.get(fleet_id)  # Second, so that its time is after any restart.
        flying_parts(fleet)
        is_sound = books.ledger.run == books.run
        situation = Situation(
            fleet, books, await store.sorties.heard(fleet_id) if with_drones or not is_sound else {}
        )
        if is_sound:
            return situation
        if await store.sorties.save(fleet_id, books, after_restart(situation)) and books.ledger.run:
            message = "fleet %s: the store restarted, so no sortie that was due will launch"
            log.warning(message, fleet_id, extra={"event": "sorties_doubted", "fleet": fleet_id})
    raise BusyError(CONTENDED)
