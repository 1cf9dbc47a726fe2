"""Dropping what is past its retention, and logging a store that is unfit.

No key that is kept has an expiry, since Redis would evict it under a volatile policy, and drop it if its
clock stepped forward. Writers trim what they write to, and the sweep trims what nobody writes to any more.
"""

import logging
import re
import time
from collections import defaultdict

from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.fitness import UnfitError
from cgrdqn_service.store.keys import AUDIT_KEY, Keys

log = logging.getLogger(__name__)

_SWEEP_EVERY_S = 60
_KEYS_PER_CALL = 200
_AGEING = re.compile(
    rb"cgrdqn:\{(.+?)\}:"
    rb"(?:(schedules|inputs|tallies|achieved|looks|hold|audit|disbelieved)|(history|watches|minutes|vehicles|traffic|quarters):.+)"
)


class Upkeep(StorePart):
    _sweep_due_s = 0.0
    _unfitness = ""

    async def run(self) -> None:
        """Inspect the store, and sweep it if that is due."""
        if time.monotonic() >= self._sweep_due_s:
            await self._trim("", [(AUDIT_KEY.encode(), b"audit")])
            await self.sweep()
            self._sweep_due_s = time.monotonic() + _SWEEP_EVERY_S
        try:
            await self._connection.inspect()
            self._unfitness = ""
        except UnfitError as error:
            if str(error) != self._unfitness:
                log.error("%s", error, extra={"event": "store_unfit"})
            self._unfitness = str(error)

    async def sweep(self, fleet: str = "*") -> None:
        """Trim one fleet's keys, or every fleet's. It works on a full store."""
        cursor = None
        while cursor != 0:
            async with self._connection.open() as redis:
                cursor, found = await redis.scan(cursor or 0, Keys(fleet).prefix + "*", count=_KEYS_PER_CALL)
            by_fleet = defaultdict(list)
            for match in filter(None, map(_AGEING.fullmatch, found)):
                by_fleet[match[1].decode()].append((match[0], match[2] or match[3]))
            for name, keys in by_fleet.items():
                await self._trim(name, keys)

    async def _trim(self, fleet: str, keys: list[tuple[bytes, bytes]]) -> None:
        """Trim keys, each given with its kind, in as many short scripts as it takes."""
        while keys:
            touched = [Keys(fleet).fleet, *(key.decode() for key, _ in keys)]
            trimmed = await self._connection.run(scripts.TRIM, touched, *(kind for _, kind in keys))
            keys = keys[trimmed.keys_done :]
