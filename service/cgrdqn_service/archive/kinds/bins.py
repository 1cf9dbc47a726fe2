"""Counted bins, with their movements and their approaches' figures."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from cgrdqn.protocol.counting.counts import ApproachFigures, CountBin, MovementCount
from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds.rows import Rows, in_order, starting_in
from cgrdqn_service.store.archiving.outbox import Entry
from cgrdqn_service.store.counting.bins import unpacked_bin

_PARTS = {
    "movements": (tables.movement_counts, list(MovementCount.model_fields)),
    "approaches": (tables.approach_figures, list(ApproachFigures.model_fields)),
}


def rows(entry: Entry) -> Rows:
    counted = unpacked_bin(entry).model_dump()
    parts = {
        table: [row | {"ordinal": ordinal} for ordinal, row in enumerate(counted.pop(field))]
        for field, (table, _) in _PARTS.items()
    }
    return {tables.bins: [counted], **parts}


def read(connection: sa.Connection, fleet_key: int, site: str, period_s: range) -> list[CountBin]:
    """Return the site's bins that start in the period, oldest first."""

    def select(table: sa.Table, names: list[str]) -> Iterable[Sequence[Any]]:
        query = in_order(table, fleet_key).where(table.c.site == site, starting_in(table, period_s))
        # The start as the driver gives it, since converting it in every row would take most of the time.
        start = sa.type_coerce(table.c.start, sa.types.NullType()).label("stored_start")
        return connection.execute(query.with_only_columns(start, *(table.c[name] for name in names)))

    found: dict[object, dict[str, Any]] = {
        stored: {"site": site, "start": start, "watched_s": watched_s, "unassigned": unassigned}
        | {field: [] for field in _PARTS}
        for stored, start, watched_s, unassigned in select(tables.bins, ["start", "watched_s", "unassigned"])
    }
    for field, (table, names) in _PARTS.items():
        for stored, *values in select(table, names):
            found[stored][field].append(dict(zip(names, values, strict=True)))
    return list(map(CountBin.model_validate, found.values()))


def read_totals(connection: sa.Connection, fleet_key: int, site: str, period_s: range) -> list[CountBin]:
    """Return the bins that `read` does, but with every vehicle unassigned, which is many times quicker."""
    kept, moved = tables.bins.c, tables.movement_counts.c
    is_own = (moved.fleet_key == kept.fleet_key) & (moved.site == kept.site) & (moved.start == kept.start)
    assigned = sa.select(sa.func.coalesce(sa.func.sum(moved.vehicles), 0)).where(is_own).scalar_subquery()
    query = in_order(tables.bins, fleet_key).where(kept.site == site, starting_in(tables.bins, period_s))
    found = connection.execute(
        query.with_only_columns(kept.start, kept.watched_s, kept.unassigned + assigned)
    )
    return [
        CountBin(site=site, start=start, watched_s=watched_s, movements=[], unassigned=total, approaches=[])
        for start, watched_s, total in found
    ]
