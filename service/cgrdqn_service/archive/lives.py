"""Which row of `fleets` a fleet has. Each fleet that has had an id has its own, so their rows never mix."""

import re
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from cgrdqn_service.archive.tables import fleets
from cgrdqn_service.store.archiving.outbox import Lives

_EPOCH = datetime.fromtimestamp(0, UTC)


def alias_of(key: int) -> str:
    """Return the name by which a deleted fleet can be asked for, even once another has its id."""
    return f"deleted-{key}"


def keys_named(connection: sa.Connection, name: str) -> list[int]:
    """Return the keys of all the fleets that have had this id, or else of the one with this alias."""
    keys, alias = list(_keys(connection, name).values()), re.fullmatch(r"deleted-(\d{1,9})", name)
    if keys or not alias:
        return keys
    is_meant = (fleets.c.key == int(alias[1])) & fleets.c.deleted.is_not(None)
    return list(connection.scalars(sa.select(fleets.c.key).where(is_meant)))


def key_to_read(connection: sa.Connection, fleet: str, lives: Lives) -> int | None:
    """Return the key of the latest fleet to have had the id, or None if the archive has nothing of it."""
    if not lives.is_taken and not lives.deletions_ms:  # The store has never known the id.
        return max(keys_named(connection, fleet), default=None)
    keys, ends = _keys(connection, fleet), _ends(lives)
    # The row that is not marked as deleted belongs to the first fleet whose deletion the archive lacks.
    own, unmarked = ends[lives.latest], next(end for end in ends if end is None or end not in keys)
    if own == unmarked:
        return keys.get(None)
    return keys.get(own) if own else None


def keys_to_write(connection: sa.Connection, fleet: str, lives: Lives, needed: set[int]) -> dict[int, int]:
    """Mark the deletions that the archive lacks. Return the key of each life that is `needed`."""
    keys, ends = _keys(connection, fleet), _ends(lives)
    for life, end in enumerate(ends):
        if end in keys or (end is None and life not in needed):
            continue
        if key := keys.pop(None, None):
            connection.execute(fleets.update().where(fleets.c.key == key).values(deleted=end))
        else:
            key = (connection.scalar(sa.select(sa.func.max(fleets.c.key))) or 0) + 1
            connection.execute(fleets.insert().values(key=key, id=fleet, deleted=end))
        keys[end] = key
    return {life: keys[ends[life]] for life in needed}


def _keys(connection: sa.Connection, fleet: str) -> dict[datetime | None, int]:
    rows = connection.execute(sa.select(fleets.c.deleted, fleets.c.key).where(fleets.c.id == fleet))
    return dict(rows.all())


def _ends(lives: Lives) -> list[datetime | None]:
    """Return when each life ended. The last has not, and may not have begun."""
    return [*(_EPOCH + timedelta(milliseconds=time_ms) for time_ms in lives.deletions_ms), None]
