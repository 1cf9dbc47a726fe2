"""A blocking client for operators' commands."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import aclosing, suppress
from datetime import datetime
from urllib.parse import quote, urlencode

from pydantic import BaseModel

from cgrdqn.client.http import Connection, Reply, fleet_path
from cgrdqn.errors import BusyError, UnavailableError
from cgrdqn.protocol.access import AuditEntry, AuditPage
from cgrdqn.protocol.answers import SchedulePage, SlotSchedule
from cgrdqn.protocol.events import Event, EventPage
from cgrdqn.protocol.traffic import TrafficFigure, TrafficPage

_ATTEMPTS = 3
_PAGE = 1_000
_LONGEST_WAIT_S = 30


class Client:
    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token

    def get(self, path: str, reply: type[Reply], **query: object) -> Reply:
        return self.repeatable("GET", path, None, reply, **query)

    def repeatable(
        self, method: str, path: str, body: BaseModel | None, reply: type[Reply], **query: object
    ) -> Reply:
        """Send a request that is safe to repeat, and retry it while the service is briefly unavailable."""
        texts = {name: v.isoformat() if isinstance(v, datetime) else v for name, v in query.items()}
        given = {name: text for name, text in texts.items() if text is not None}
        path += f"?{urlencode(given)}" if given else ""
        for _ in range(_ATTEMPTS - 1):
            with suppress(UnavailableError):
                return self.once(method, path, body, reply)
            time.sleep(1)
        return self.once(method, path, body, reply)

    def once(
        self,
        method: str,
        path: str,
        body: BaseModel | bytes | None,
        reply: type[Reply],
        timeout_s: float = 30,
    ) -> Reply:
        """Send a request that must not take effect twice. Only a 429, which had no effect, is retried."""

        async def call() -> Reply:
            async with aclosing(Connection(self._url, self._token)) as connection:
                return await connection.call(method, path, body, reply, timeout_s)

        for _ in range(_ATTEMPTS - 1):
            try:
                return asyncio.run(call())
            except BusyError as error:
                time.sleep(min(error.retry_after_s, _LONGEST_WAIT_S))
        return asyncio.run(call())

    def schedules(self, fleet: str, most: int | None, **query: object) -> Iterator[SlotSchedule]:
        """Yield schedules, newest first: `most` of them, or all."""
        path, cursor, given = f"{fleet_path(fleet)}/schedules", None, 0
        while given != most:
            limit = _PAGE if most is None else min(_PAGE, most - given)
            page = self.get(path, SchedulePage, limit=limit, before_slot=cursor, **query)
            yield from page.schedules
            given += len(page.schedules)
            if (cursor := page.next_before_slot) is None:
                return

    def traffic(self, fleet: str, site: str, **query: object) -> Iterator[TrafficFigure]:
        path, cursor = _traffic_path(fleet, site), None
        while True:
            page = self.get(path, TrafficPage, limit=_PAGE, before_slot=cursor, **query)
            yield from page.figures
            if (cursor := page.next_before_slot) is None:
                return

    def flows(self, fleet: str, site: str, **period: object) -> TrafficPage:
        """Return a page that has the site's flow in each quarter-hour of the period that was watched."""
        return self.get(_traffic_path(fleet, site), TrafficPage, limit=1, **period)

    def audit(self, fleet: str | None) -> Iterator[AuditEntry]:
        """Yield a fleet's audit log, newest first. With no fleet, the log of tokens and policies."""
        path, cursor = f"{fleet_path(fleet) if fleet else '/v1'}/audit", None
        while True:
            page = self.get(path, AuditPage, limit=_PAGE, before=cursor)
            yield from page.entries
            if (cursor := page.next_before) is None:
                return

    def events(self, fleet: str) -> Iterator[Event]:
        """Yield a fleet's audit log and trouble together, newest first."""
        path, cursor = f"{fleet_path(fleet)}/events", None
        while True:
            page = self.get(path, EventPage, limit=_PAGE, before=cursor)
            yield from page.events
            if (cursor := page.next_before) is None:
                return


def _traffic_path(fleet: str, site: str) -> str:
    return f"{fleet_path(fleet)}/sites/{quote(site, safe='')}/traffic"
