"""The audit logs: one for each fleet, which outlives it, and one for tokens and policies."""

import logging
import secrets
from typing import Any

from cgrdqn.protocol.access import Action, AuditEntry, AuditPage, Principal
from cgrdqn_service.store import scripts
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import AUDIT_KEY, Keys

log = logging.getLogger(__name__)


class AuditStore(StorePart):
    async def entry(
        self, by: Principal, action: Action, summary: str, reason: str | None = None, **detail: Any
    ) -> AuditEntry:
        """Return a new entry, unsaved. The script that makes the change writes both atomically."""
        now = await self._connection.now()
        return AuditEntry(
            id=f"{int(now.timestamp())}{now.microsecond:06}-{secrets.token_hex(3)}",
            time=now,
            author=by.name,
            token_id=by.id,
            action=action,
            summary=summary,
            reason=reason,
            detail=detail,
        )

    async def note(self, fleet: str, entry: AuditEntry) -> None:
        """Write an entry for an action that changed nothing, such as a refused override."""
        await self._connection.run(scripts.ADD_AUDIT_ENTRY, [Keys(fleet).audit], stored(entry))
        log_entry(entry, fleet)

    async def page(self, fleet: str | None, before: str | None, limit: int) -> AuditPage:
        key = Keys(fleet).audit if fleet else AUDIT_KEY
        async with self._connection.open() as redis:
            found = await redis.zrevrangebylex(key, f"({before}" if before else "+", "-", 0, limit + 1)
        entries = list(map(_parsed, found[:limit]))
        return AuditPage(entries=entries, next_before=entries[-1].id if len(found) > limit else None)

    async def since(self, fleet: str, first: str, limit: int) -> list[AuditEntry]:
        """Return entries from the id `first` on, oldest first."""
        async with self._connection.open() as redis:
            return list(map(_parsed, await redis.zrangebylex(Keys(fleet).audit, f"[{first}", "+", 0, limit)))


def _parsed(stored: bytes) -> AuditEntry:
    return AuditEntry.model_validate_json(stored.partition(b" ")[2])


def stored(entry: AuditEntry) -> str:
    """Return the entry as Redis holds it: its id first, by which the log is sorted."""
    return f"{entry.id} {entry.model_dump_json()}"


def log_entry(entry: AuditEntry, fleet: str | None = None) -> None:
    fields = {"event": entry.action, "author": entry.author, "fleet": fleet, "reason": entry.reason}
    log.info("%s by %r: %r", entry.action, entry.author, entry.summary, extra=fields)
