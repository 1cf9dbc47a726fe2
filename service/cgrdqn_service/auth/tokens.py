"""Issuing, revoking and recognising tokens."""

import asyncio
import hashlib
import hmac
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


class Tokens:
    def __init__(self, store: Store, admin_token: str) -> None:
        self._store, self._admin_digest = store, _digest(admin_token)
        self._known: dict[str, Principal] = {}
        self._mark, self._trusted_until_s = b"", 0.0

    async def principal(self, token: str, *, cached_ok: bool = False) -> Principal | None:
        """Return the token's owner, or None if it is unknown, revoked or expired."""
        digest = _digest(token)
        if hmac.compare_digest(digest, self._admin_digest):
            return FIRST_ADMIN
        if not token.startswith(_PREFIX):
            return None
        principal = self._known.get(digest)
        if principal is None or time.monotonic() > self._trusted_until_s:
            try:
                principal = await self._look_up(digest)
            except UnavailableError:
                if not (principal and cached_ok):
                    raise
        if principal and principal.expires_at and principal.expires_at.timestamp() <= time.time():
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

    async def _look_up(self, digest: str) -> Principal | None:
        asked_s = time.monotonic()
        principal, mark = await self._store.tokens.find(digest)
        if mark != self._mark:
            self._known.clear()
        self._mark, self._trusted_until_s = mark, asked_s + _CACHE_S
        if principal:
            self._known[digest] = principal
        return principal


def _digest(token: str) -> str:
    """Return the token's SHA-256. With 256 random bits it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
