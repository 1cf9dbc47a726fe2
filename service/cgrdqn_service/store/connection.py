"""The connection to Redis: one short deadline, the layout check, scripts, and one error for every failure."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, RedisError

from cgrdqn.errors import ConflictError, InputError, NotFoundError, UnavailableError
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn_service.store.keys import LAYOUT, LAYOUT_KEY
from cgrdqn_service.store.scripts import Result, Script

MEMORY_URL = "memory://"
MAX_TOKENS = 100_000
FLEET_IS_FULL = f"the fleet already has {MAX_DRONES:,} drones, the limit. DELETE one that has left"
_DEADLINE_S = 0.9
"""The limit on a call, with its wait for a connection and its retry, so a request fails within 1 s."""
_EXTENDED_LAYOUTS = {b"1", b"2"}
"""Older layouts that need no migration, as this one only adds keys and fields to them."""
_CONNECTIONS = 64
_REFUSALS = {
    b"no_fleet": (NotFoundError, "no such fleet. PUT /v1/fleets/{fleet} creates one"),
    b"full": (ConflictError, FLEET_IS_FULL),
    b"no_drone": (NotFoundError, "no such drone in this fleet"),
    b"no_token": (NotFoundError, "no token has that id"),
    b"too_many_tokens": (ConflictError, f"there are already {MAX_TOKENS:,} tokens, the limit. Revoke some"),
    b"fixed": (ConflictError, "slot_s and stepped cannot change during a fleet's life. Use another fleet id"),
    b"closing": (ConflictError, "the fleet is being deleted. Repeat the DELETE if this lasts"),
}


class LayoutError(UnavailableError):
    """The store was written by a release that this one cannot read."""


class _PerThread(threading.local):
    """One Redis client for each thread, since a client is tied to an event loop."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self.redis = connect()


class Connection:
    def __init__(self, url: str) -> None:
        self._own = _PerThread(_in_memory() if url == MEMORY_URL else partial(_client, url))
        self._layout_checked = False
        self._registered = cache(self._own.redis.register_script)

    @asynccontextmanager
    async def open(self, deadline_s: float = _DEADLINE_S) -> AsyncIterator[Any]:
        """Yield the client, under a deadline. It is untyped, as redis-py's types mix sync and async."""
        try:
            async with asyncio.timeout(deadline_s):
                if not self._layout_checked:
                    await self._check_layout()
                yield self._own.redis
        except TimeoutError:
            raise UnavailableError("the store is not available: it did not answer in time") from None
        except OutOfMemoryError:
            raise UnavailableError(
                "the store is out of memory. Raise its maxmemory, or delete a fleet"
            ) from None
        except RedisError as error:
            raise UnavailableError(f"the store is not available: {error!s:.200}") from None

    async def run(self, script: Script[Result], keys: Sequence[str], *args: str | bytes | int) -> Result:
        """Run a script and return its result, or raise its refusal. Every script is safe to retry."""
        async with self.open() as redis:
            reply = await self._registered(script.source)(keys, args, redis)
        if refusal := _REFUSALS.get(reply[0]):
            kind, message = refusal
            raise kind(message)
        return script.parse(reply)

    async def ping(self) -> None:
        """Check the store with a write, since one that is full or read-only still answers a PING."""
        async with self.open() as redis:
            await redis.set(LAYOUT_KEY + ":probe", 1, px=1_000)

    async def now(self) -> datetime:
        async with self.open() as redis:
            seconds, microseconds = await redis.time()
        return datetime.fromtimestamp(seconds, UTC).replace(microsecond=microseconds)

    async def aclose(self) -> None:
        """Close only this thread's connections."""
        await self._own.redis.aclose(close_connection_pool=True)

    async def _check_layout(self) -> None:
        found = await self._own.redis.get(LAYOUT_KEY)
        if found is None or found in _EXTENDED_LAYOUTS:
            await self._own.redis.set(LAYOUT_KEY, LAYOUT)
        elif found != str(LAYOUT).encode():
            raise LayoutError(
                f"the store has layout {found.decode():.20}; this release reads up to layout {LAYOUT}"
            )
        self._layout_checked = True


class StorePart:
    """The base of each part of the store that needs only the connection."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection


def _in_memory() -> Callable[[], Any]:
    from fakeredis import FakeAsyncRedis, FakeServer

    return partial(FakeAsyncRedis, server=FakeServer(), max_connections=10_000)


def _client(url: str) -> Any:
    # redis-py's default pool fails past 100 calls at once. The retry is for a connection that has gone stale.
    try:
        pool: Any = BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=None,
            socket_timeout=None,
            retry=Retry(NoBackoff(), retries=1),
        )
        pool.make_connection()  # Connects to nothing, but refuses an option that it does not know.
    except (TypeError, ValueError):  # Its message may quote a password.
        raise InputError(
            "the Redis URL must be redis://HOST:PORT, rediss://, unix:// or memory://, with known options"
        ) from None
    return Redis(connection_pool=pool)
