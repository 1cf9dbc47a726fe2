"""Tokens, kept under their hashes."""

from cgrdqn.protocol.access import AuditEntry, Principal
from cgrdqn_service.store import scripts
from cgrdqn_service.store.audit import log_entry, stored
from cgrdqn_service.store.connection import MAX_TOKENS, StorePart
from cgrdqn_service.store.keys import AUDIT_KEY, TOKENS_KEY, TOKENS_MARK_KEY


class TokenStore(StorePart):
    async def put(self, digest: str, principal: Principal | None, entry: AuditEntry) -> None:
        """Store a token's principal under its hash, or with None revoke the token."""
        record = principal.model_dump_json() if principal else ""
        keys = [TOKENS_KEY, TOKENS_MARK_KEY, AUDIT_KEY]
        await self._connection.run(scripts.PUT_TOKEN, keys, digest, record, stored(entry), MAX_TOKENS)
        log_entry(entry)

    async def find(self, digests: list[str]) -> tuple[dict[str, Principal], bytes]:
        """Return the principals of those that exist, and a mark that changes with any issue or revocation."""
        async with self._connection.open() as redis:
            # The mark is read first, so that a change between the two shows in the next one.
            reads = redis.pipeline(transaction=False).get(TOKENS_MARK_KEY).hmget(TOKENS_KEY, digests)
            mark, records = await reads.execute()
        found = zip(digests, records, strict=True)
        return {digest: Principal.model_validate_json(text) for digest, text in found if text}, mark or b""

    async def all(self) -> dict[str, Principal]:
        principals: dict[str, Principal] = {}
        cursor = None
        while cursor != 0:
            async with self._connection.open() as redis:
                cursor, found = await redis.hscan(TOKENS_KEY, cursor or 0, count=1_000)
            principals |= {
                digest.decode(): Principal.model_validate_json(record) for digest, record in found.items()
            }
        return principals
