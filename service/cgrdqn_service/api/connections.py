"""Deadlines for the parts of a request that no route reads: its headers, and a body that was refused."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cgrdqn_service.api import bodies


class TimedProtocol(HttpToolsProtocol):
    """Closes a connection whose request never ends. uvicorn times only the silence after a response."""

    _closing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_after(self.timeout_keep_alive)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._close_after(bodies.STALL_S)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._close_after(bodies.LONGEST_BODY_S + bodies.STALL_S)  # A route's own 408 comes first.

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._close_after(self.timeout_keep_alive if self.cycle and self.cycle.response_complete else None)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._close_after(None)

    def _close_after(self, seconds: float | None) -> None:
        if self._closing:
            self._closing.cancel()
        self._closing = None if seconds is None else self.loop.call_later(seconds, self.transport.close)
