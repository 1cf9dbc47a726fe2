"""The loop that empties the outboxes into the archive. An entry leaves Redis once SQL has committed it."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from cgrdqn.errors import UnavailableError
from cgrdqn_service.archive.database import ArchiveError, Database, Header
from cgrdqn_service.archive.kinds import KINDS, Kind
from cgrdqn_service.archive.link import NO_ARCHIVE, Link
from cgrdqn_service.archive.lives import keys_to_write
from cgrdqn_service.stop import Stop
from cgrdqn_service.store import Store
from cgrdqn_service.store.archiving.binding import Identity
from cgrdqn_service.store.archiving.outbox import BATCH, Batch, Entry

log = logging.getLogger(__name__)

_HOURS_EVERY_S = 10
_ROUND_S = 2
"""How long a round drains before it calls the roll again."""
_QUIET_S = 5
"""How long a fault lasts before it is logged. Replicas differ for a moment whenever one starts."""


class Drain:
    def __init__(self, store: Store, link: Link, replica: str) -> None:
        self._store, self._link, self._replica = store, link, replica
        self._hours_due_s, self._has_flows = 0.0, True
        self._logged, self._log_due_s = "", 0.0
        self.fault = ""
        """Why the last round could not drain, if it could not."""

    async def run(self, stop: Stop) -> None:
        rounds = asyncio.create_task(stop.repeat(self.round, every_s=1))
        await stop.wait()
        rounds.cancel()  # A frozen archive must not hold up the exit, and a round may end anywhere.
        await asyncio.wait([rounds])
        with suppress(UnavailableError):
            await self._store.binding.leave(self._replica)
        if self._link.database:
            self._link.database.close()

    async def round(self) -> None:
        try:
            await self._drain()
        except ArchiveError as error:
            self._note(str(error))
        else:
            self._note("")

    async def _drain(self) -> None:
        try:
            opened = await self._link.open()
        finally:
            others = await self._store.binding.roll_call(self._replica, self._link.seen_id)
        if not opened:
            if self._store.connection.is_in_memory:
                return
            raise ArchiveError(NO_ARCHIVE)
        database, header = opened
        if others:
            raise ArchiveError(
                f"nothing leaves Redis while a replica does not see the archive {database.place}: "
                f"{', '.join(others):.300}. Give every replica the same --archive-url"
            )
        await self._hand_over()
        waiting, faults, end_s = await self._store.outbox.waiting(), [], time.monotonic() + _ROUND_S
        if not waiting or not await self._store.binding.claim(Identity(header.id, database.place)):
            return
        while waiting and time.monotonic() < end_s:
            batch = await self._store.outbox.batch(waiting.pop(0))
            try:
                if not await database.run(partial(_write, database, header, batch)):
                    break
            except ArchiveError as error:  # It may be this fleet's alone, and must not hold up the others.
                faults.append(error)
                continue
            await self._store.outbox.settle(batch)
            header = header._replace(writes=header.writes + 1)
            if len(batch.stored) == BATCH:
                waiting.append(batch.fleet)
        if faults:
            raise faults[0]

    async def _hand_over(self) -> None:
        if time.monotonic() >= self._hours_due_s:
            for fleet in await self._store.fleets.ids():
                await self._store.handover.hours(fleet)
            self._hours_due_s = time.monotonic() + _HOURS_EVERY_S
        if self._has_flows:
            with suppress(UnavailableError):  # A full store has room once it is drained.
                await self._store.handover.flows()
                self._has_flows = False

    def _note(self, fault: str) -> None:
        self.fault = fault
        if fault and fault != self._logged and time.monotonic() >= self._log_due_s:
            log.error("%s", fault, extra={"event": "archive_away"})
            self._logged = fault
        elif not fault:
            if self._logged:
                log.info("the archive is taking rows again", extra={"event": "archive_back"})
            self._logged, self._log_due_s = "", time.monotonic() + _QUIET_S


def _write(database: Database, seen: Header, batch: Batch) -> bool:
    """Commit the batch, unless anything was written since `seen`: the batch may then be out of date."""
    with database.writing() as (connection, header):
        if header != seen:
            connection.rollback()
            return False
        grouped = defaultdict[tuple[int, str], list[Entry]](list)
        for life, entry in batch.entries:
            grouped[life, entry.kind].append(entry)
        keys = keys_to_write(connection, batch.fleet, batch.lives, {life for life, _ in grouped})
        for (life, kind), entries in grouped.items():
            _replace(connection, KINDS[kind], keys[life], entries)
    return True


def _replace(connection: sa.Connection, kind: Kind, fleet_key: int, entries: list[Entry]) -> None:
    names = [column.name for column in kind.tables[0].primary_key]
    keys, added = [], defaultdict[sa.Table, list[dict[str, Any]]](list)
    for rows in map(kind.rows, entries):
        (first,) = rows[kind.tables[0]]
        keys.append({name: (first | {"fleet_key": fleet_key})[name] for name in names})
        for table, own in rows.items():
            added[table] += (row | keys[-1] for row in own)
    for table in kind.tables:
        connection.execute(
            table.delete().where(*(table.c[name] == sa.bindparam(name) for name in names)), keys
        )
        if added[table]:
            connection.execute(table.insert(), added[table])
