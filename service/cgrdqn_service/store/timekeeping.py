"""Reading Redis's clock, and keeping the shared offset that steadies it."""

import logging
import time
from typing import Any

from cgrdqn.errors import UnavailableError
from cgrdqn_service.steady_clock import Reading, Seen, Setting, SteadyClock, host_boot, monotonic_ms
from cgrdqn_service.store.keys import STORE_KEY
from cgrdqn_service.store.scripts import SET_CLOCK, evaluate

log = logging.getLogger(__name__)

CLOCK_IS_UNSTEADY = "the store is not available: its clock keeps stepping"
_ATTEMPTS = 5


async def read_time_ms(redis: Any, clock: SteadyClock, *, converge: bool) -> float:
    """Return the service's time, first changing the offset if Redis's clock has stepped."""
    had_read = clock.setting is not None  # Asked first, since another task may read meanwhile.
    for _ in range(_ATTEMPTS):
        reading = await _read(redis)
        judged = clock.judged(reading)
        setting = clock.converged(reading, judged) if converge else judged
        time_ms = reading.redis_ms + setting.offset_ms
        if setting != reading.setting:
            earliest_ms = int(time_ms - (reading.received_ms - reading.sent_ms))
            texts = map(as_text, (reading.setting or (), setting, seen_at(earliest_ms)))
            if not await evaluate(redis, SET_CLOCK, [STORE_KEY], *texts):
                continue
            _log_change(reading.setting, setting, had_read=had_read)
        clock.accept(reading, setting)
        return time_ms
    raise UnavailableError(CLOCK_IS_UNSTEADY)


def seen_at(time_ms: int) -> Seen:
    return Seen(time_ms, round(time_ms - time.time() * 1000), host_boot(), round(monotonic_ms()))


def as_text(numbers: tuple[int, ...]) -> str:
    return " ".join(map(str, numbers))


async def _read(redis: Any) -> Reading:
    sent_ms = monotonic_ms()
    async with redis.pipeline(transaction=False) as batch:
        (setting, seen), (seconds, microseconds) = (
            await batch.hmget(STORE_KEY, "clock", "seen").time().execute()
        )
    return Reading(
        seconds * 1000 + microseconds / 1000,
        time.time() * 1000,
        sent_ms,
        monotonic_ms(),
        setting and Setting(*map(int, setting.split())),
        seen and Seen(*map(int, seen.split())),
        host_boot(),
    )


def _log_change(before: Setting | None, after: Setting, *, had_read: bool) -> None:
    if not before:
        if had_read:
            log.error("the store has lost data: it was emptied, or it evicts", extra={"event": "store_lost"})
    elif (before.corrected_ms, before.jumped_ms) != (after.corrected_ms, after.jumped_ms):
        log.warning(
            "the store's clock stepped. It is now %+.3f s from the service's time",
            -after.offset_ms / 1000,
            extra={"event": "clock_stepped"},
        )
