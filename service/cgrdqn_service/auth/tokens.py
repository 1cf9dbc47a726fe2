"""Issuing, revoking and recognising tokens."""

import asyncio
import hashlib
import hmac
import re
import secrets
import time
from datetime import timedelta

from cgrdqn.errors import ConflictError, NotFoundError, UnavailableError
from cgrdqn.protocol.access import IssuedToken, Principal, TokenList, TokenRequest
from cgrdqn_service.store import Store

FIRST_ADMIN = Principal(id="first", name="admin", role="admin")
_PREFIX = "cgr_"
_CACHE_S = 0.5
"""How long a replica trusts its cache of tokens, so that most reports need no look-up in the store."""
_PAUSE_S = 0.1
"""After a look-up that met an unknown token, the next waits this long, and takes all that came meanwhile."""
_MAX_REFUSED = 10_000
_FORM = re.compile(_PREFIX + r"[\w-]{43}", re.ASCII)


class Tokens:
    def __init__(self, store: Store, admin_token: str) -> None:
        self._store, self._admin_digest = store, _digest(admin_token)
        self._known: dict[str, Principal] = {}
        self._refused: set[str] = set()
        self._mark, self._trusted_until_s = b"", 0.0
        self._waiting: set[str] = set()
        self._next_look_up: asyncio.Task[dict[str, Principal]] | None = None
        self._paused_until_s = 0.0

    async def principal(self, token: str, *, cached_ok: bool = False) -> Principal | None:
        """Return the token's owner, or None if it is unknown, revoked or expired."""
        digest = _digest(token)
        if hmac.compare_digest(digest, self._admin_digest):
            return FIRST_ADMIN
        if not _FORM.fullmatch(token):
            return None
        principal, is_stale = self._known.get(digest), time.monotonic() > self._trusted_until_s
        if principal is None:
            if is_stale or digest not in self._refused:
                principal = await self._look_up_in_turn(digest)
        elif is_stale:
            try:
                principal = (await self._look_up([digest])).get(digest)
            except UnavailableError:
                if not cached_ok:
                    raise
        expires_at = principal and principal.expires_at
        if expires_at and expires_at.timestamp() <= self._store.connection.clock.now_s():
            return None
        return principal

    async def issue(self, request: TokenRequest, by: Principal) -> IssuedToken:
        token, token_id = _PREFIX + secrets.token_urlsafe(32), secrets.token_hex(6)
        facts = request.model_dump(exclude={"expires_in_s"})
        summary = f"{request.role} token {token_id} for {request.name}"
        entry = await self._store.audit.entry(by, "token_issued", summary, id=token_id, **dict(request))
        expires_at = entry.time + timedelta(seconds=request.expires_in_s) if request.expires_in_s else None
        principal = Principal(id=token_id, issued_at=entry.time, expires_at=expires_at, **facts)
        await self._store.tokens.put(_digest(token), principal, entry)
        return IssuedToken(**dict(principal), token=token)

    async def revoke(self, token_id: str, by: Principal) -> Principal:
        """Revoke a token, and wait until no replica's cache can still accept it."""
        if token_id == FIRST_ADMIN.id:
            raise ConflictError("the first admin token is a setting. Change it and restart each replica")
        for digest, principal in (await self._store.tokens.all()).items():
            if principal.id == token_id:
                summary = f"{principal.role} token {token_id} of {principal.name}"
                entry = await self._store.audit.entry(by, "token_revoked", summary, id=token_id)
                await self._store.tokens.put(digest, None, entry)
                await asyncio.sleep(_CACHE_S)
                return principal
        raise NotFoundError("no token has that id")

    async def all(self) -> TokenList:
        principals = (await self._store.tokens.all()).values()
        return TokenList(tokens=sorted(principals, key=lambda principal: (principal.name, principal.id)))

    async def _look_up_in_turn(self, digest: str) -> Principal | None:
        """Join the next look-up. It begins after this call, so it finds a token however new."""
        self._waiting.add(digest)
        self._next_look_up = self._next_look_up or asyncio.create_task(self._look_up_waiting())
        return (await asyncio.shield(self._next_look_up)).get(digest)

    async def _look_up_waiting(self) -> dict[str, Principal]:
        await asyncio.sleep(self._paused_until_s - time.monotonic())
        digests, self._waiting, self._next_look_up = list(self._waiting), set(), None
        self._paused_until_s = time.monotonic() + _PAUSE_S
        found = await self._look_up(digests)
        if len(found) == len(digests):
            self._paused_until_s = 0
        return found

    async def _look_up(self, digests: list[str]) -> dict[str, Principal]:
        asked_s = time.monotonic()
        found, mark = await self._store.tokens.find(digests)
        if mark != self._mark:
            self._known.clear()
        if mark != self._mark or len(self._refused) > _MAX_REFUSED:
            self._refused.clear()
        self._mark, self._trusted_until_s = mark, asked_s + _CACHE_S
        self._known |= found
        for digest in set(digests) - found.keys():
            self._refused.add(digest)
            self._known.pop(digest, None)
        return found


def _digest(token: str) -> str:
    """Return the token's SHA-256. With 256 random bits it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
