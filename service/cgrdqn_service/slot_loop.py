"""Keeps every live fleet decided one slot ahead. Any number of replicas may run it at once."""

import asyncio
import logging
import time

from cgrdqn.errors import NotFoundError, UnavailableError
from cgrdqn_service.decider import Decider
from cgrdqn_service.store import Store

log = logging.getLogger(__name__)

_POLL_S = 0.25
_IDLE_S = 5


async def keep_deciding(store: Store, decider: Decider) -> None:
    followed: dict[str, asyncio.Task[None]] = {}
    away = False
    async with asyncio.TaskGroup() as group:
        while True:
            try:
                fleets = await store.fleets.ids()
            except UnavailableError as error:
                if not away:
                    log.error("%s", error)
                away = True
            else:
                if away:
                    log.info("the store is back")
                away = False
                for gone in followed.keys() - fleets:
                    followed.pop(gone).cancel()
                for new in fleets - followed.keys():
                    followed[new] = group.create_task(_follow(store, decider, new))
            await _pause(_POLL_S)


async def _follow(store: Store, decider: Decider, fleet_id: str) -> None:
    while True:
        try:
            wait_s = await _decide_next(store, decider, fleet_id)
        except (UnavailableError, NotFoundError):
            wait_s = _POLL_S
        except Exception:  # One fleet's trouble must not stop the others, or its own later slots.
            log.exception("fleet %s: could not decide", fleet_id)
            wait_s = _IDLE_S
        await _pause(wait_s)


async def _pause(seconds: float) -> None:
    """Python 3.11's `wait_for`, which redis-py uses, can swallow a cancellation. This notices that."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
    await asyncio.sleep(seconds)


async def _decide_next(store: Store, decider: Decider, fleet_id: str) -> float:
    """Returns the time until the next slot begins."""
    fleet = await store.fleets.get(fleet_id)
    if fleet.spec.stepped:
        return _IDLE_S
    slot = fleet.clock.slot + 1
    begins_s = time.monotonic() + fleet.clock.starts_in_ms(slot) / 1000
    if fleet.committed_slot > slot:
        log.error("fleet %s: the store's clock went back, so drones are off until it catches up", fleet_id)
    elif fleet.committed_slot < slot:
        verdict = await decider.decide(fleet_id, slot)
        if verdict == "late" or (verdict == "ok" and begins_s - time.monotonic() < fleet.spec.slot_s / 2):
            log.warning("fleet %s: slot %d was decided late, so drones may miss it", fleet_id, slot)
    return begins_s - time.monotonic()
