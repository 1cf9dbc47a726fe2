"""The frames' bytes. They are kept apart from the queue, and written so as not to hold up schedules."""

import asyncio
import secrets
import time

from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import content_key

_TRANSFER_S = 30
_KEPT_S = 120
_REST = 3
"""Where schedules share the store, it rests so many times as long as each write took."""


class FrameContents:
    def __init__(self, connection: Connection, *, is_shared: bool) -> None:
        self.connection, self._rest = connection, _REST if is_shared else 0
        self._writing, self._next_write_s = asyncio.Lock(), 0.0

    async def put(self, content: bytes) -> str:
        key = content_key(secrets.token_hex(8))
        async with self._writing:
            await asyncio.sleep(self._next_write_s - time.monotonic())
            began_s = time.monotonic()
            async with self.connection.open() as redis:
                await redis.set(key, content, ex=_KEPT_S)
            self._next_write_s = time.monotonic() + self._rest * (time.monotonic() - began_s)
        return key

    async def get(self, key: str) -> bytes | None:
        async with self.connection.open(_TRANSFER_S) as redis:
            content: bytes | None = await redis.get(key)
        return content

    async def drop(self, key: str) -> None:
        async with self.connection.open() as redis:
            await redis.unlink(key)
