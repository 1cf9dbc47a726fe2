"""The archive's tables, which docs/reference/archive.md describes. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ix": "%(table_name)s_%(column_0_name)s_idx",
    }
)


class Time(sa.TypeDecorator[datetime]):
    """An instant. SQLite keeps no zone, so it is written in UTC."""

    impl, cache_ok = sa.DateTime(timezone=True), True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Name(sa.TypeDecorator[str]):
    """A user's text. PostgreSQL refuses NUL, which is escaped with the noncharacter U+FFFF."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\uffff", "\uffff1").replace("\0", "\uffff0")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


def _columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def _of_fleet(name: str, key: dict[str, Any], *columns: sa.Column[Any]) -> sa.Table:
    """Return a table of fleets' rows. SQLite stores them in order of key, so that a period lies together."""
    return sa.Table(
        name,
        metadata,
        sa.Column("fleet_key", sa.Integer, sa.ForeignKey("fleets.key"), primary_key=True),
        *(sa.Column(part, kind, primary_key=True) for part, kind in key.items()),
        *columns,
        sqlite_with_rowid=False,
    )


archive = sa.Table(
    "archive",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *_columns(sa.BigInteger, "writes"),
    *_columns(sa.Text, "moved_to", nullable=True),
)
fleets = sa.Table(
    "fleets",
    metadata,
    sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False, index=True),
    *_columns(Time, "deleted", nullable=True),
)

sites = _of_fleet(
    "sites",
    {"site": Name},
    *_columns(Name, "name", nullable=True),
    *_columns(sa.Double, "lat", "lon", "radius_m", "priority", "traffic_vph"),
    *_columns(sa.Text, "timezone"),
    *_columns(sa.Boolean, "simulated"),
)
legs = _of_fleet(
    "legs",
    {"site": Name, "ordinal": sa.Integer},
    *_columns(sa.Double, "lat", "lon"),
    *_columns(sa.Double, "bearing_deg", nullable=True),
    *_columns(Name, "name", "sumo_in", "sumo_out", nullable=True),
)
typical_days = _of_fleet("typical_days", {"site": Name, "hour": sa.Integer}, *_columns(sa.Double, "flow_vph"))

bins = _of_fleet(
    "bins",
    {"site": Name, "start": Time},
    *_columns(sa.Double, "watched_s"),
    *_columns(sa.Integer, "unassigned"),
)
movement_counts = _of_fleet(
    "movement_counts",
    {"site": Name, "start": Time, "ordinal": sa.Integer},
    *_columns(sa.Text, "approach", "turn", "exit", "vehicle_class"),
    *_columns(sa.Integer, "vehicles"),
)
approach_figures = _of_fleet(
    "approach_figures",
    {"site": Name, "start": Time, "ordinal": sa.Integer},
    *_columns(sa.Text, "approach"),
    *_columns(sa.Integer, "speeds"),
    *_columns(sa.Double, "mean_speed_m_s", "speed_85_m_s", nullable=True),
    *_columns(sa.Integer, "longest_queue_vehicles"),
    *_columns(sa.Double, "longest_queue_m"),
)

hourly_totals = _of_fleet(
    "hourly_totals",
    {"start": Time},
    *_columns(Time, "until"),
    *_columns(sa.Integer, "slot_ms", "slots", "fallbacks", "achieved_slots"),
    *_columns(sa.Double, "planned_met_share_sum", "planned_accuracy_sum"),
    *_columns(sa.Double, "achieved_met_share_sum", "achieved_accuracy_sum"),
    *_columns(sa.Double, "commanded_wh", "sensing_wh", "always_on_wh", "flight_wh"),
)
hourly_unmet = _of_fleet(
    "hourly_unmet", {"start": Time, "site": Name}, *_columns(sa.Double, "planned_s", "achieved_s")
)

uncounted_flows = _of_fleet(
    "uncounted_flows", {"site": Name, "start": Time}, *_columns(sa.Double, "flow_vph")
)

sorties = _of_fleet(
    "sorties",
    {"start": Time, "drone": Name},
    *_columns(Name, "id", "dock"),
    *_columns(Time, "launch", "land"),
    *_columns(sa.Double, "energy_wh", "planned_energy_wh", "landing_pct"),
    *_columns(Name, "early", "released_by", nullable=True),
)
sortie_visits = _of_fleet(
    "sortie_visits",
    {"start": Time, "drone": Name, "ordinal": sa.Integer},
    *_columns(Name, "site"),
    *_columns(sa.Integer, "station"),
    *_columns(Time, "arrive", "leave"),
)
