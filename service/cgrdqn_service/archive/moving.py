"""Moving an archive to another database, such as from SQLite to PostgreSQL."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cgrdqn.errors import ConflictError, InputError
from cgrdqn_service.archive import schema, tables
from cgrdqn_service.archive.database import Database
from cgrdqn_service.archive.urls import is_sqlite

_ROWS_AT_ONCE = 5_000


def move(source_url: sa.URL, target_url: sa.URL, copied: Callable[[str, int], object]) -> None:
    """Copy the source into an empty target, which takes its identity. `copied` hears of each table's rows.

    The source keeps its rows, but is first marked as moved, so that no replica adds to it. The copy is one
    transaction, so a move that was cut short is simply run again.
    """
    with closing(Database(source_url)) as source, closing(Database(target_url)) as target:
        _refuse_absent(source)
        ours, theirs = source.open(), target.open()
        if theirs.id == ours.id and not theirs.moved_to:
            raise ConflictError(f"{target.place} already is this archive")
        with target.reading() as connection:
            _refuse_used(connection, target)
        if ours.moved_to not in (None, target.place):
            raise ConflictError(f"{source.place} was moved to {ours.moved_to}. Move it from there")
        with source.writing() as (connection, _):
            connection.execute(tables.archive.update().values(moved_to=target.place))
        with target.writing() as (connection, _):
            _refuse_used(connection, target)
            connection.execute(tables.archive.update().values(id=ours.id, moved_to=None))
            for table in tables.metadata.sorted_tables:
                if table is not tables.archive:
                    rows = 0
                    for page in _pages(source, table):
                        connection.execute(table.insert(), page)
                        rows += len(page)
                    copied(table.name, rows)


def _pages(source: Database, table: sa.Table) -> Iterator[list[dict[str, Any]]]:
    with source.reading() as connection:
        found = connection.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for page in found.mappings().partitions():
            yield list(map(dict, page))


def _refuse_absent(source: Database) -> None:
    if not is_sqlite(source.url) or Path(str(source.url.database)).exists():
        with source.reading() as connection:
            if schema.version_of(connection):
                return
    raise InputError(f"{source.place} holds no archive")


def _refuse_used(connection: sa.Connection, target: Database) -> None:
    if connection.scalar(sa.select(sa.exists().select_from(tables.fleets))):
        raise ConflictError(f"{target.place} already holds an archive. Move to an empty database")
