"""The connection to Redis: one short deadline, the layout check, scripts, and one error for every failure."""

import asyncio
import math
import re
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError, OutOfMemoryError, ReadOnlyError, RedisError, ResponseError

from cgrdqn.errors import ConflictError, InputError, NotFoundError, UnavailableError
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn_service.steady_clock import SteadyClock
from cgrdqn_service.store import fitness
from cgrdqn_service.store.keys import LAYOUT, LAYOUT_KEY, STORE_KEY
from cgrdqn_service.store.scripts import Result, Script, evaluate, forget_run
from cgrdqn_service.store.timekeeping import CLOCK_IS_UNSTEADY, read_time_ms

MEMORY_URL = "memory://"
MAX_FLEETS = 1_000
MAX_TOKENS = 100_000
FLEET_IS_FULL = f"the fleet already has {MAX_DRONES:,} drones, the limit. DELETE one that has left"
_DEADLINE_S = 0.9
"""The limit on a call, with its wait for a connection and its retry, so a request fails within 1 s."""
_EXTENDED_LAYOUTS = {b"1", b"2"}
"""Older layouts that need no migration, as this one only adds keys and fields to them."""
_CONNECTIONS = 64
_RECONNECT_EVERY_S = 1
_RESHAPING_OPTION = re.compile(r"(?<=[?&])(?:protocol=(?!2)|legacy_responses=|decode_responses=)[^&]*&?")
"""Options that reshape redis-py's replies. Without them it speaks RESP3, and gives RESP2's shapes."""
_REFUSALS = {
    b"no_fleet": (NotFoundError, "no such fleet. PUT /v1/fleets/{fleet} creates one"),
    b"full": (ConflictError, FLEET_IS_FULL),
    b"no_drone": (NotFoundError, "no such drone in this fleet"),
    b"no_token": (NotFoundError, "no token has that id"),
    b"too_many_tokens": (ConflictError, f"there are already {MAX_TOKENS:,} tokens, the limit. Revoke some"),
    b"too_many_fleets": (
        ConflictError,
        f"there are already {MAX_FLEETS:,} fleets, the limit. DELETE one first",
    ),
    b"clock_stepped": (UnavailableError, CLOCK_IS_UNSTEADY),
    b"fixed": (
        ConflictError,
        "starts_at, slot_s and stepped cannot change during a fleet's life. Use another fleet id",
    ),
    b"closing": (ConflictError, "the fleet is being deleted. Repeat the DELETE if this lasts"),
}


class LayoutError(UnavailableError):
    """The store was written by a release that this one cannot read."""


class _Pool(BlockingConnectionPool):
    """A pool that remakes its connections after a failure, as the address may now lead to another server."""

    def __init__(self, failed_s: Callable[[], float], **options: Any) -> None:
        super().__init__(**options)
        self._failed_s, self._made_s = failed_s, WeakKeyDictionary[Any, float]()

    async def ensure_connection(self, connection: Any) -> None:
        if self._made_s.get(connection, math.inf) < self._failed_s():
            await connection.disconnect(nowait=True)
        if not connection.is_connected:
            self._made_s[connection] = time.monotonic()
        await super().ensure_connection(connection)


class _PerThread(threading.local):
    """One Redis client for each thread, since a client is tied to an event loop."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self.redis = connect()


class Connection:
    def __init__(self, url: str) -> None:
        self.clock, self._failed_s = SteadyClock(), -math.inf
        self.is_in_memory = url == MEMORY_URL
        connect = _in_memory() if self.is_in_memory else partial(_client, url, lambda: self._failed_s)
        self._own = _PerThread(connect)
        self._layout_checked = self._commands_checked = self._was_demoted = False

    @asynccontextmanager
    async def open(self, deadline_s: float = _DEADLINE_S) -> AsyncIterator[Any]:
        """Yield the client, under a deadline. It is untyped, as redis-py's types mix sync and async."""
        try:
            async with asyncio.timeout(deadline_s):
                if not self._layout_checked:
                    await self._check_layout()
                yield self._own.redis
        except TimeoutError:
            self._note_failure()
            raise UnavailableError("the store is not available: it did not answer in time") from None
        except OutOfMemoryError:
            raise UnavailableError(
                "the store is out of memory. Raise its maxmemory, lower a retention_s, or delete a fleet"
            ) from None
        except NoPermissionError as error:
            self._commands_checked = False
            raise fitness.UnfitError(f"the store refuses: {error!s:.200}. {fitness.ACL_ADVICE}") from None
        except RedisError as error:
            self._was_demoted |= isinstance(error, ReadOnlyError)
            self._note_failure()
            raise UnavailableError(f"the store is not available: {error!s:.200}") from None

    async def run(self, script: Script[Result], keys: Sequence[str], *args: str | bytes | int) -> Result:
        """Run a script and return its result, or raise its refusal. Every script is safe to retry."""
        async with self.open() as redis:
            if not self._commands_checked:
                await self._check_commands(redis)
            if self._was_demoted:
                await forget_run(redis)
                self._was_demoted = False
            try:
                reply = await self._evaluate(redis, script, keys, args)
            except ResponseError as error:
                if not isinstance(error, OutOfMemoryError):
                    await self._check_commands(redis)  # Redis does not say which command it denied a script.
                raise
        if refusal := _REFUSALS.get(reply[0]):
            kind, message = refusal
            raise kind(message)
        return script.parse(reply)

    async def ping(self) -> None:
        """Check the store with a write, since one that is full or read-only still answers a PING."""
        async with self.open() as redis:
            await redis.set(LAYOUT_KEY + ":probe", 1, px=1_000)
        await self.inspect()

    async def inspect(self) -> None:
        """Raise `UnfitError` if the store denies a command, or evicts what must be kept."""
        await self.check_commands()
        async with self.open() as redis:
            await fitness.check_eviction(redis)

    async def check_commands(self) -> None:
        async with self.open() as redis:
            await self._check_commands(redis)

    async def now(self, *, converge: bool = False) -> datetime:
        """Return the service's time. With `converge`, let it move towards Redis's clock."""
        async with self.open() as redis:
            return datetime.fromtimestamp(
                await read_time_ms(redis, self.clock, converge=converge) / 1000, UTC
            )

    async def aclose(self) -> None:
        """Close only this thread's connections."""
        await self._own.redis.aclose(close_connection_pool=True)

    async def _evaluate(
        self, redis: Any, script: Script[Any], keys: Sequence[str], args: Sequence[str | bytes | int]
    ) -> Any:
        if not script.is_timed:
            return await evaluate(redis, script, keys, *args)
        keys, within_ms = [*keys, STORE_KEY], _DEADLINE_S * 1000
        reply = await evaluate(redis, script, keys, *args, *self.clock.window_ms(within_ms))
        if reply[0] != b"clock_stepped":
            return reply
        await read_time_ms(redis, self.clock, converge=False)
        return await evaluate(redis, script, keys, *args, *self.clock.window_ms(within_ms))

    async def _check_commands(self, redis: Any) -> None:
        try:
            await fitness.check_commands(redis)
        except fitness.UnfitError:
            self._commands_checked = False
            raise
        self._commands_checked = True

    def _note_failure(self) -> None:
        """Have the connections remade, but not so often as to add to an overload."""
        if time.monotonic() > self._failed_s + _RECONNECT_EVERY_S:
            self._failed_s = time.monotonic()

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


def _client(url: str, failed_s: Callable[[], float]) -> Any:
    # redis-py's default pool fails past 100 calls at once. The retry is for a connection that has gone stale.
    try:
        pool: Any = _Pool.from_url(
            _RESHAPING_OPTION.sub("", url),
            failed_s=failed_s,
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
