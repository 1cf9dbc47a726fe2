"""The bridge's two loops: in real time, and through a log at full speed."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from cgrdqn.bridge.aircraft import LOST_AFTER_S
from cgrdqn.bridge.gateway import Gateway
from cgrdqn.bridge.mavlink.framing import Message
from cgrdqn.bridge.mavlink.links import Link, Route
from cgrdqn.bridge.roster import Roster
from cgrdqn.errors import CgrdqnError, UnavailableError

_TICK_S = 0.02
_NOTE_S = 0.1
_RETRY_S = 0.2
STOP_WITHIN_S = 10
Source = Callable[[float], Iterable[tuple[Route | None, Message]]]
"""What has arrived by a given time."""


def from_links(links: Sequence[Link]) -> Source:
    return lambda now_s: (arrival for link in links for arrival in link.receive(now_s))


class Playback:
    """A log as a source."""

    def __init__(self, log: Iterator[tuple[float, Message]], on_end: Callable[[], None]) -> None:
        self._log, self._on_end, self._next = log, on_end, next(log)

    def timed(self, until_s: float) -> Iterator[tuple[float, Message]]:
        while self._next[0] <= until_s:
            yield self._next
            self._next = next(self._log, (float("inf"), None))
        if self._next[1] is None:
            self._on_end()

    def __call__(self, now_s: float) -> Iterator[tuple[None, Message]]:
        return ((None, message) for _, message in self.timed(now_s))


async def run_stepped(log: Playback, roster: Roster, gateway: Gateway, stop: asyncio.Event) -> None:
    """One slot of the log for each step. The log's time stands for the middle of the slot."""
    await gateway.open(stepped=True)
    now_s = 0.0

    def clock() -> float:
        return now_s

    while not stop.is_set():
        before_s, now_s = now_s, now_s + gateway.slot_s
        at_s = before_s
        for at_s, message in log.timed(now_s):
            roster.take(message, None, at_s)
        if stop.is_set():  # A vehicle is not lost because its log has ended.
            now_s = at_s
        await gateway.make_fleet()
        if gateway.fleet:
            await gateway.step()
            await gateway.report(clock)
            roster.note(now_s - before_s, now_s)
        await asyncio.sleep(0)


async def run_live(
    source: Source,
    roster: Roster,
    gateway: Gateway,
    stop: asyncio.Event,
    *,
    monotonic: Callable[[], float] = time.monotonic,
) -> None:
    """Runs until `stop`, or until the service refuses it. It always ends by switching payloads off.

    Nothing is switched on at first, so that payloads which an earlier bridge left on are found first.
    """
    await gateway.open(stepped=False)
    began_s, noted_s = monotonic(), 0.0

    def clock() -> float:
        return monotonic() - began_s

    def listen() -> float:
        now_s = clock()
        for route, message in source(now_s):
            roster.take(message, route, now_s)
        return now_s

    reporting = asyncio.create_task(_keep_reporting(roster, gateway, clock))
    try:
        while not (stop.is_set() or reporting.done()):
            now_s = listen()
            roster.switch(gateway.fleet if now_s >= LOST_AFTER_S else None, now_s)
            if now_s - noted_s >= _NOTE_S:
                roster.note(now_s - noted_s, now_s)
                noted_s = now_s
            await asyncio.sleep(_TICK_S)
        if reporting.done():
            reporting.result()
    finally:
        reporting.cancel()
        deadline_s = clock() + STOP_WITHIN_S
        while roster.maybe_on and clock() < deadline_s:
            roster.switch(None, listen())
            await asyncio.sleep(_TICK_S)
        for drone in roster.maybe_on:
            roster.tell(clock(), f"{drone}: never confirmed off, so it may still be sensing")
        with suppress(CgrdqnError):
            await gateway.report(clock, leaving=True)


async def _keep_reporting(roster: Roster, gateway: Gateway, clock: Callable[[], float]) -> None:
    while True:
        try:
            await gateway.make_fleet()
            await gateway.refresh()  # First, so that no lease is ever held against older limits.
            wait_s = await gateway.report(clock)
        except UnavailableError as error:
            if not gateway.away:
                roster.tell(clock(), f"{error}. Payloads go off as their leases end")
            gateway.away, wait_s = True, None
        else:
            if gateway.away:
                roster.tell(clock(), "the service is back")
            gateway.away = False
        await asyncio.sleep(_RETRY_S if wait_s is None else wait_s)
