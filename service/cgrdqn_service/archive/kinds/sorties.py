"""Flown sorties and their visits. Each is filed under its drone and its planned launch."""

from collections import defaultdict
from datetime import datetime

import sqlalchemy as sa

from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.protocol.flying.sortie_board import ArchivedSortie
from cgrdqn.protocol.flying.sorties import Visit
from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds.rows import Rows, starting_in, time_of
from cgrdqn_service.store.archiving.outbox import Entry
from cgrdqn_service.store.flying.records import Flight

_FLOWN_FIELDS = FlownSortie.model_fields.keys() - {"visits"}


def entry_of(flight: Flight) -> Entry:
    assert flight.flown, "only a flight that has landed is archived"
    start_s = int(flight.sortie.launch.timestamp())
    sortie = ArchivedSortie(
        flown=flight.flown,
        planned_launch=time_of(start_s),
        planned_energy_wh=flight.sortie.energy_wh,
        released_by=flight.released_by,
    )
    return Entry("sortie", flight.sortie.drone, start_s, sortie.model_dump_json().encode())


def unpacked(entry: Entry) -> ArchivedSortie:
    return ArchivedSortie.model_validate_json(entry.payload)


def rows(entry: Entry) -> Rows:
    sortie = unpacked(entry)
    row = sortie.flown.model_dump(include=_FLOWN_FIELDS) | {"start": sortie.planned_launch}
    return {
        tables.sorties: [row | sortie.model_dump(include={"planned_energy_wh", "released_by"})],
        tables.sortie_visits: [dict(visit, ordinal=n) for n, visit in enumerate(sortie.flown.visits)],
    }


def read(connection: sa.Connection, fleet_key: int, period_s: range, limit: int) -> list[ArchivedSortie]:
    """Return the first `limit` sorties that were planned to launch in the period."""

    def select(table: sa.Table, period_s: range) -> sa.Select[tuple[object, ...]]:
        wanted = (table.c.fleet_key == fleet_key) & starting_in(table, period_s)
        return sa.select(table).where(wanted).order_by(*table.primary_key)

    if not (found := connection.execute(select(tables.sorties, period_s).limit(limit)).mappings().all()):
        return []
    visits = defaultdict[tuple[datetime, str], list[Visit]](list)
    covered_s = range(period_s.start, int(found[-1]["start"].timestamp()) + 1)
    for row in connection.execute(select(tables.sortie_visits, covered_s)).mappings():
        visits[row["start"], row["drone"]].append(Visit(**{name: row[name] for name in Visit.model_fields}))
    return [
        ArchivedSortie(
            flown=FlownSortie(
                **{name: row[name] for name in _FLOWN_FIELDS}, visits=visits[row["start"], row["drone"]]
            ),
            planned_launch=row["start"],
            planned_energy_wh=row["planned_energy_wh"],
            released_by=row["released_by"],
        )
        for row in found
    ]
