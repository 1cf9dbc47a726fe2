"""The archive's version, and the migrations that bring it up to date."""

import logging
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from cgrdqn_service.archive import tables

if TYPE_CHECKING:
    from alembic.config import Config

log = logging.getLogger(__name__)

VERSION = "0002"
"""The last migration's revision. They are numbered in order."""
VERSION_TABLE = "archive_version"
_ADVISORY_LOCK = int.from_bytes(b"cgrdqn")
_ALEMBIC_IN_USE = threading.Lock()  # Alembic keeps the running migration in module globals.


def version_of(connection: sa.Connection) -> str:
    """Return the archive's version, or "" for an empty database."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return ""
    return connection.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))) or ""


def upgrade(connection: sa.Connection) -> None:
    """Migrate within the caller's writing transaction. Of replicas that start together, one does it."""
    from alembic import command

    if connection.dialect.name == "postgresql":  # SQLite has only one writer at a time.
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    if version_of(connection) < VERSION:
        log.info("bringing the archive to version %s", VERSION, extra={"event": "archive_migrating"})
        with _ALEMBIC_IN_USE:
            config().attributes.update(
                connection=connection, version_table=VERSION_TABLE, target_metadata=tables.metadata
            )
            command.upgrade(config(), "head")


@cache
def config() -> "Config":
    from alembic.config import Config  # It takes a third of a second, and most starts need no migration.

    made = Config()
    made.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return made
