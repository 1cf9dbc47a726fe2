"""What an admin does to the archive of a running service: look at it, delete from it, or adopt another."""

from functools import partial

import sqlalchemy as sa

from cgrdqn.errors import ConflictError, NotFoundError
from cgrdqn.protocol.access import Principal
from cgrdqn.protocol.archive import ArchivedFleet, ArchiveStatus
from cgrdqn_service.archive import tables
from cgrdqn_service.archive.database import ArchiveError, Database
from cgrdqn_service.archive.drain import Drain
from cgrdqn_service.archive.kinds import KINDS
from cgrdqn_service.archive.kinds.rows import starting_in, time_of
from cgrdqn_service.archive.link import Link
from cgrdqn_service.archive.lives import alias_of, keys_named
from cgrdqn_service.store import Store
from cgrdqn_service.store.archiving.binding import Identity
from cgrdqn_service.store.archiving.outbox import ALL_TIME


class ArchiveUpkeep:
    def __init__(self, store: Store, link: Link, drain: Drain) -> None:
        self._store, self._link, self._drain = store, link, drain

    async def status(self) -> ArchiveStatus:
        fault, fleets, database = self._drain.fault, None, self._link.database
        try:
            if database and await self._link.open():
                fleets = await database.run(partial(_fleets, database))
        except ArchiveError as error:
            fault = str(error)
        return ArchiveStatus(
            place=database.place if database else None,
            fault=fault or None,
            waiting_rows=(await self._store.outbox.backlog()).rows,
            fleets=fleets,
        )

    async def delete(self, fleet: str, period_s: range, reason: str, by: Principal) -> None:
        """Delete the bins and hours that lie wholly in the period, of every fleet that has had the id."""
        store, opened = self._store, await self._link.open()
        lives, keys = await store.outbox.lives(fleet), list[int]()
        if opened:
            keys = await opened[0].run(partial(_keys, opened[0], fleet))
        if not (keys or lives.is_taken or lives.deletions_ms):
            raise NotFoundError("no such fleet, and the archive has nothing of one")
        starts_s = {name: kind.starts_within(period_s) for name, kind in KINDS.items()}
        entry = await store.audit.entry(by, "archive_deleted", _in_words(period_s), reason)
        await store.handover.flows(fleet)
        # Redis first. A drain that read these rows before then is either undone below, or refused as stale.
        await store.outbox.erase(fleet, period_s, starts_s, entry)
        if opened := await self._link.open():
            await opened[0].run(partial(_delete, opened[0], fleet, starts_s))

    async def adopt(self, reason: str, by: Principal) -> ArchiveStatus:
        """Make this replica's archive the store's own, in place of one that is lost."""
        header, database = await self._link.header(), self._link.database
        if not (header and database):
            raise ConflictError("this replica has no archive to adopt. Give it --archive-url")
        before = await self._store.binding.get()
        if not before or before.id != header.id:
            summary = database.place + (f", in place of {before.place}" if before else "")
            entry = await self._store.audit.entry(by, "archive_adopted", summary, reason)
            await self._store.binding.replace(Identity(header.id, database.place), entry)
            await self._drain.round()
        return await self.status()


def _fleets(database: Database) -> list[ArchivedFleet]:
    fleets = tables.fleets
    has_rows = sa.or_(
        *(sa.exists().where(kind.tables[0].c.fleet_key == fleets.c.key) for kind in KINDS.values())
    )
    with database.reading() as connection:
        return [
            ArchivedFleet(name=alias_of(key) if deleted else fleet, id=fleet, deleted=deleted)
            for key, fleet, deleted in connection.execute(
                sa.select(fleets).where(has_rows).order_by(fleets.c.id, fleets.c.key)
            )
        ]


def _keys(database: Database, fleet: str) -> list[int]:
    with database.reading() as connection:
        return keys_named(connection, fleet)


def _delete(database: Database, fleet: str, starts_s: dict[str, range]) -> None:
    with database.writing() as (connection, _):
        keys = keys_named(connection, fleet)
        for name, kind in KINDS.items():
            for table in kind.tables if starts_s[name] else ():
                doomed = table.delete().where(table.c.fleet_key.in_(keys))
                connection.execute(
                    doomed.where(starting_in(table, starts_s[name])) if kind.length_s else doomed
                )


def _in_words(period_s: range) -> str:
    if period_s == ALL_TIME:
        return "everything"
    ends = (("from", period_s.start, ALL_TIME.start), ("before", period_s.stop, ALL_TIME.stop))
    return " and ".join(
        f"{word} {time_of(end):%Y-%m-%dT%H:%M:%SZ}" for word, end, none in ends if end != none
    )
