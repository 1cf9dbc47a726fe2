"""The policy files that replicas share, and which one is in use."""

from cgrdqn.errors import NotFoundError
from cgrdqn.protocol.access import AuditEntry
from cgrdqn.protocol.policies import PolicyList
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import StorePart
from cgrdqn_service.store.keys import AUDIT_KEY, POLICIES_KEY, policy_key

NO_SUCH_POLICY = "the service keeps no policy with that digest. `cgrdqn policy add` gives it one"


class PolicyStore(StorePart):
    async def get(self) -> tuple[PolicyList, bytes]:
        """Return the list, and its stored text to pass to `replace` as `before`."""
        async with self._connection.open() as redis:
            text = await redis.get(POLICIES_KEY) or b""
        return PolicyList.model_validate_json(text or b"{}"), text

    async def replace(
        self, before: bytes, after: PolicyList, entry: AuditEntry, file: tuple[str, bytes] | None = None
    ) -> bool:
        """Replace the list, or return False if it changed. `file` is (digest, content); b"" deletes it."""
        keys = [POLICIES_KEY, AUDIT_KEY, *([policy_key(file[0])] if file else [])]
        (verdict,) = await self._connection.run(
            scripts.SET_POLICIES,
            keys,
            before,
            after.model_dump_json(),
            stored(entry),
            file[1] if file else "",
        )
        if verdict == "ok":
            log_entry(entry)
        return verdict == "ok"

    async def content(self, digest: str) -> bytes:
        async with self._connection.open() as redis:
            content: bytes | None = await redis.get(policy_key(digest))
        if content is None:
            raise NotFoundError(NO_SUCH_POLICY)
        return content
