"""Which archive is this store's own, and whether every replica sees it."""

from typing import NamedTuple

from cgrdqn.protocol.access import AuditEntry
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import ARCHIVE_KEY, AUDIT_KEY, REPLICAS_KEY, SIGHTINGS_KEY

_SIGHTING_MS = 10_000


class Identity(NamedTuple):
    id: str
    """Drawn when the archive was made. It tells archives apart, whatever URLs lead to them."""
    place: str
    """Its URL, without credentials."""


class Binding(StorePart):
    async def get(self) -> Identity | None:
        """Return the store's archive, or None if nothing has ever left the store."""
        async with self._connection.open() as redis:
            found = await redis.hmget(ARCHIVE_KEY, "id", "place")
        return Identity(*(each.decode() for each in found)) if found[0] else None

    async def claim(self, archive: Identity) -> bool:
        """Make it the store's archive, unless the store has another. Return whether it is the store's."""
        return (await self._connection.run(scripts.BIND, [ARCHIVE_KEY], *archive)).verdict == "ok"

    async def replace(self, archive: Identity, entry: AuditEntry) -> None:
        await self._connection.run(scripts.BIND, [ARCHIVE_KEY, AUDIT_KEY], *archive, stored(entry))
        log_entry(entry)

    async def roll_call(self, replica: str, archive_id: str) -> list[str]:
        """Note the archive that a replica sees, or "" for none. Return the replicas that differ from it."""
        keys = [SIGHTINGS_KEY, REPLICAS_KEY]
        called = await self._connection.run(scripts.ROLL_CALL, keys, replica, archive_id, _SIGHTING_MS)
        return sorted(called.others)

    async def leave(self, replica: str) -> None:
        async with self._connection.open() as redis:
            await redis.hdel(SIGHTINGS_KEY, replica)
