"""Sites as they were last described, with their legs and typical days."""

from collections import defaultdict

import sqlalchemy as sa

from cgrdqn.model.site import Leg
from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds.rows import Rows, in_order
from cgrdqn_service.store.archiving.outbox import Entry
from cgrdqn_service.store.counting.bins import DescribedSite

_FIELDS = {column.name for column in tables.sites.columns if not column.primary_key}


def unpacked(entry: Entry) -> DescribedSite:
    return DescribedSite.model_validate_json(entry.payload)


def rows(entry: Entry) -> Rows:
    site = unpacked(entry)
    return {
        tables.sites: [site.model_dump(include=_FIELDS) | {"site": site.id}],
        tables.legs: [dict(leg, ordinal=ordinal) for ordinal, leg in enumerate(site.legs)],
        tables.typical_days: [
            {"hour": hour, "flow_vph": vph} for hour, vph in enumerate(site.hourly_vph or ())
        ],
    }


def read(connection: sa.Connection, fleet_key: int) -> list[DescribedSite]:
    legs, days = defaultdict[str, list[Leg]](list), defaultdict[str, list[float]](list)
    for row in connection.execute(in_order(tables.legs, fleet_key)).mappings():
        legs[row["site"]].append(Leg(**{name: row[name] for name in Leg.model_fields}))
    day = tables.typical_days.c
    for site, flow_vph in connection.execute(
        in_order(tables.typical_days, fleet_key).with_only_columns(day.site, day.flow_vph)
    ):
        days[site].append(flow_vph)
    return [
        DescribedSite(
            id=row["site"],
            legs=tuple(legs[row["site"]]),
            hourly_vph=tuple(days[row["site"]]) or None,
            **{name: row[name] for name in _FIELDS},
        )
        for row in connection.execute(in_order(tables.sites, fleet_key)).mappings()
    ]
