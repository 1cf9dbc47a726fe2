"""The connection to the SQL database: transactions, deadlines, and one error for every failure."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from cgrdqn.errors import UnavailableError
from cgrdqn_service.archive import schema, tables
from cgrdqn_service.archive.urls import is_sqlite, place_of, without_secrets

Result = TypeVar("Result")
_PROBE_S, _WORK_S = 3, 120
"""The deadlines for a first answer, and for the work that follows one."""
_LOCK_WAIT_S = 2
_MOST_CALLS = 32
_POSTGRESQL_DEFAULTS = {"connect_timeout": 3, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
_POSTGRESQL_WRITER = (
    f"SET LOCAL lock_timeout = '{_LOCK_WAIT_S}s'",
    "SET LOCAL idle_in_transaction_session_timeout = '60s'",  # Or a frozen replica would keep the lock.
)


class ArchiveError(UnavailableError):
    """The archive cannot be used for now. Scheduling does not need it."""


class Header(NamedTuple):
    id: str
    writes: int
    """The number of writing transactions so far."""
    moved_to: str | None


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url, self.place = url, place_of(url)
        self._engine, self._room = _engine(url), threading.Semaphore(_MOST_CALLS)
        self._probe: Future[Header] | None = None
        self._probe_stuck_s = 0.0

    async def probe(self) -> Header:
        """Open the archive within a short deadline. Callers share a probe that is under way."""
        if not self._probe or self._probe.done() or time.monotonic() > self._probe_stuck_s:
            self._probe, self._probe_stuck_s = self._start(self.open), time.monotonic() + _WORK_S
        return await self._await(self._probe, _PROBE_S)

    async def run(self, job: Callable[[], Result]) -> Result:
        """Run a blocking job, once a probe has been answered."""
        return await self._await(self._start(job), _WORK_S)

    def open(self) -> Header:
        """Return the archive's header, first making or migrating its tables if need be."""
        with self.reading() as connection:
            version = schema.version_of(connection)
            if version == schema.VERSION:
                return Header(*connection.execute(sa.select(tables.archive)).one())
        if version > schema.VERSION:
            raise self.fault(f"it has version {version:.20}, and this release reads up to {schema.VERSION}")
        with self._transaction(is_writer=True) as connection:
            schema.upgrade(connection)
        return self.open()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Yield a connection that sees the archive as it was at one instant."""
        with self._transaction(is_writer=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[tuple[sa.Connection, Header]]:
        """Yield the only writing transaction, and the header as the last one left it."""
        header = tables.archive
        with self._transaction(is_writer=True) as connection:
            counted = connection.execute(header.update().values(writes=header.c.writes + 1).returning(header))
            after = Header._make(counted.one())
            yield connection, after._replace(writes=after.writes - 1)

    def fault(self, cause: str) -> ArchiveError:
        return ArchiveError(f"the archive {self.place} is not available: {cause}")

    def close(self) -> None:
        self._engine.dispose()

    def _start(self, job: Callable[[], Result]) -> Future[Result]:
        """Start the job in a daemon thread, since a frozen database can hold it for ever."""
        if not self._room.acquire(blocking=False):
            raise self.fault(f"{_MOST_CALLS} calls are already waiting for it, the limit")
        outcome = Future[Result]()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._room.release()

        threading.Thread(target=work, name="archive", daemon=True).start()
        return outcome

    async def _await(self, outcome: Future[Result], deadline_s: float) -> Result:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(outcome), deadline_s)
        except TimeoutError:
            raise self.fault("it did not answer in time") from None

    @contextmanager
    def _transaction(self, *, is_writer: bool) -> Iterator[sa.Connection]:
        if is_sqlite(self.url):
            opening: tuple[str, ...] = ("BEGIN IMMEDIATE" if is_writer else "BEGIN",)
        else:
            opening = (
                _POSTGRESQL_WRITER if is_writer else ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",)
            )
        try:
            with self._engine.begin() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = without_secrets(str(error.orig if isinstance(error, DBAPIError) else error), self.url)
            raise self.fault(cause.strip().partition("\n")[0][:300]) from None


def _engine(url: sa.URL) -> sa.Engine:
    if not is_sqlite(url):
        given = {name: value for name, value in _POSTGRESQL_DEFAULTS.items() if name not in url.query}
        # Prepared statements would fail behind a pooler such as PgBouncer.
        options = given | {"client_encoding": "utf8", "prepare_threshold": None}
        return sa.create_engine(url, connect_args=options, pool_pre_ping=True, max_overflow=_MOST_CALLS)
    # No pool, since a pooled connection would go on writing to a file that has been deleted.
    options = {"isolation_level": None, "timeout": _LOCK_WAIT_S}
    engine = sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)

    @sa.event.listens_for(engine, "do_connect")
    def make_folder(*_: object) -> None:
        Path(str(url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine
