"""The bridge's two loops: in real time, and through a log at full speed."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from cgrdqn.bridge.aircraft import LOST_AFTER_S
from cgrdqn.bridge.gateway import Gateway
from cgrdqn.bridge.mavlink.framing import Message
from cgrdqn.bridge.mavlink.links import Link, Route
from cgrdqn.bridge.registry import Registry
from cgrdqn.errors import CgrdqnError, UnavailableError

_TICK_S = 0.02
_NOTE_S = 0.1
_RETRY_S = 0.2
STOP_WITHIN_S = 10
Source = Callable[[float], Iterable[tuple[Route | None, Message]]]
"""A function that returns the messages that have arrived by a given time."""


def from_links(links: Sequence[Link]) -> Source:
    return lambda now_s: (arrival for link in links for arrival in link.receive(now_s))


class Playback:
    """A `Source` that reads a log, and calls `on_end` when the log runs out."""

    def __init__(self, log: Iterator[tuple[float, Message]], on_end: Callable[[], None]) -> None:
        self._log, self._on_end, self._next = log, on_end, next(log)
        self.logged_s: float = self._next[1].logged_s
        """The log's own time of the last message played."""

    def timed(self, until_s: float) -> Iterator[tuple[float, Message]]:
        while self._next[0] <= until_s:
            self.logged_s = self._next[1].logged_s
            yield self._next
            self._next = next(self._log, (float("inf"), None))
        if self._next[1] is None:
            self._on_end()

    def __call__(self, now_s: float) -> Iterator[tuple[None, Message]]:
        return ((None, message) for _, message in self.timed(now_s))


async def run_stepped(log: Playback, registry: Registry, gateway: Gateway, stop: asyncio.Event) -> None:
    """Replay a log at full speed, one slot for each step of the fleet. Reports count as sent mid-slot."""
    await gateway.open(stepped=True)
    now_s = 0.0

    def clock() -> float:
        return now_s

    while not stop.is_set():
        before_s, now_s = now_s, now_s + gateway.slot_s
        at_s = before_s
        for at_s, message in log.timed(now_s):
            registry.take(message, None, at_s)
        if stop.is_set():  # Stop the clock at the last message, or every aircraft would seem lost.
            now_s = at_s
        await gateway.make_fleet(log.logged_s)
        if gateway.fleet:
            await gateway.step()
            await gateway.report(clock)
            registry.note(now_s - before_s, now_s)
        await asyncio.sleep(0)


async def run_live(
    source: Source,
    registry: Registry,
    gateway: Gateway,
    stop: asyncio.Event,
    *,
    monotonic: Callable[[], float] = time.monotonic,
) -> None:
    """Run in real time until `stop`, or until the service refuses. Always end by switching payloads off.

    Nothing is switched on for `LOST_AFTER_S`, which gives time to find what an earlier bridge left on.
    """
    await gateway.open(stepped=False)
    began_s, noted_s = monotonic(), 0.0

    def clock() -> float:
        return monotonic() - began_s

    def listen() -> float:
        now_s = clock()
        for route, message in source(now_s):
            registry.take(message, route, now_s)
        return now_s

    reporting = asyncio.create_task(_keep_reporting(registry, gateway, clock))
    try:
        while not (stop.is_set() or reporting.done()):
            now_s = listen()
            registry.switch(gateway.fleet if now_s >= LOST_AFTER_S else None, now_s)
            if now_s - noted_s >= _NOTE_S:
                registry.note(now_s - noted_s, now_s)
                noted_s = now_s
            await asyncio.sleep(_TICK_S)
        if reporting.done():
            reporting.result()
    finally:
        reporting.cancel()
        deadline_s = clock() + STOP_WITHIN_S
        while registry.limiter.maybe_on and clock() < deadline_s:
            registry.switch(None, listen())
            await asyncio.sleep(_TICK_S)
        for drone in registry.limiter.maybe_on:
            registry.tell(clock(), f"{drone}: never confirmed off, so it may still be sensing")
        with suppress(CgrdqnError):
            await gateway.report(clock, leaving=True)


async def _keep_reporting(registry: Registry, gateway: Gateway, clock: Callable[[], float]) -> None:
    """Report once a slot, and as a payload goes on, so that the service knows even if the bridge dies."""
    due_s = 0.0
    while True:
        is_extra = clock() < due_s
        try:
            await gateway.make_fleet()
            await gateway.refresh()  # Before reporting, so that the limits are as new as the leases.
            wait_s = await gateway.report(clock)
        except UnavailableError as error:
            if not gateway.away:
                registry.tell(clock(), f"{error}. Payloads go off as their leases end")
            gateway.away, wait_s = True, None
        else:
            if gateway.away:
                registry.tell(clock(), "the service is back")
            gateway.away = False
        if not is_extra:
            due_s = clock() + (_RETRY_S if wait_s is None else wait_s)
        while (left_s := due_s - clock()) > 0:
            await asyncio.sleep(min(left_s, _RETRY_S))
            if registry.has_unreported_on:
                break
