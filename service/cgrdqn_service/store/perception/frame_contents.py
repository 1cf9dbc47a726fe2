"""Raw frames' bytes, stored apart from the queue. Writes are paced so as not to delay schedules."""

import asyncio
import secrets
import time

from cgrdqn_service.store.connection import Connection
from cgrdqn_service.store.keys import content_key

_TRANSFER_S = 30
_KEPT_S = 120
_PIECE_BYTES = 8_000_000
"""A larger frame is written in pieces, so that no one write holds Redis up for long."""
_PAUSE_RATIO = 3
"""If schedules share this Redis, pause after each write for this many times the write's duration."""


class FrameContents:
    def __init__(self, connection: Connection, *, is_shared: bool) -> None:
        self.connection, self._pause_ratio = connection, _PAUSE_RATIO if is_shared else 0
        self._writing, self._next_write_s = asyncio.Lock(), 0.0

    async def put(self, content: bytes) -> str:
        key = content_key(secrets.token_hex(8))
        for start in range(0, len(content), _PIECE_BYTES):
            piece = memoryview(content)[start : start + _PIECE_BYTES]
            async with self._writing:
                await asyncio.sleep(self._next_write_s - time.monotonic())
                began_s = time.monotonic()
                async with self.connection.open() as redis:
                    if start:  # The expiry is set again, in case the key was evicted and this remakes it.
                        writes = redis.pipeline(transaction=False)
                        await writes.setrange(key, start, piece).expire(key, _KEPT_S).execute()
                    else:
                        await redis.set(key, piece, ex=_KEPT_S)
                self._next_write_s = time.monotonic() + self._pause_ratio * (time.monotonic() - began_s)
        return key

    async def get(self, key: str) -> bytes | None:
        async with self.connection.open(_TRANSFER_S) as redis:
            content: bytes | None = await redis.get(key)
        return content

    async def drop(self, key: str) -> None:
        async with self.connection.open() as redis:
            await redis.unlink(key)
