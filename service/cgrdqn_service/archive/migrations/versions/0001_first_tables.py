"""Counts, sites, hourly totals and earlier releases' flows."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None

_TIME = sa.DateTime(timezone=True)


def _columns(kind: Any, names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _of_fleet(name: str, key: str, *columns: sa.Column[Any]) -> None:
    kinds: dict[str, Any] = {"site": sa.Text, "start": _TIME, "ordinal": sa.Integer, "hour": sa.Integer}
    op.create_table(
        name,
        sa.Column("fleet_key", sa.Integer, sa.ForeignKey("fleets.key"), primary_key=True),
        *(sa.Column(part, kinds[part], primary_key=True) for part in key.split()),
        *columns,
        sqlite_with_rowid=False,
    )


def upgrade() -> None:
    archive = op.create_table(
        "archive",
        sa.Column("id", sa.Text, primary_key=True),
        *_columns(sa.BigInteger, "writes"),
        *_columns(sa.Text, "moved_to", nullable=True),
    )
    op.bulk_insert(archive, [{"id": secrets.token_hex(8), "writes": 0}])
    op.create_table(
        "fleets",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, index=True),
        *_columns(_TIME, "deleted", nullable=True),
    )
    _of_fleet(
        "sites",
        "site",
        *_columns(sa.Text, "name", nullable=True),
        *_columns(sa.Double, "lat lon radius_m priority traffic_vph"),
        *_columns(sa.Text, "timezone"),
        *_columns(sa.Boolean, "simulated"),
    )
    _of_fleet(
        "legs",
        "site ordinal",
        *_columns(sa.Double, "lat lon"),
        *_columns(sa.Double, "bearing_deg", nullable=True),
        *_columns(sa.Text, "name sumo_in sumo_out", nullable=True),
    )
    _of_fleet("typical_days", "site hour", *_columns(sa.Double, "flow_vph"))
    _of_fleet("bins", "site start", *_columns(sa.Double, "watched_s"), *_columns(sa.Integer, "unassigned"))
    _of_fleet(
        "movement_counts",
        "site start ordinal",
        *_columns(sa.Text, "approach turn exit vehicle_class"),
        *_columns(sa.Integer, "vehicles"),
    )
    _of_fleet(
        "approach_figures",
        "site start ordinal",
        *_columns(sa.Text, "approach"),
        *_columns(sa.Integer, "speeds"),
        *_columns(sa.Double, "mean_speed_m_s speed_85_m_s", nullable=True),
        *_columns(sa.Integer, "longest_queue_vehicles"),
        *_columns(sa.Double, "longest_queue_m"),
    )
    _of_fleet(
        "hourly_totals",
        "start",
        *_columns(_TIME, "until"),
        *_columns(sa.Integer, "slot_ms slots fallbacks achieved_slots"),
        *_columns(sa.Double, "planned_met_share_sum planned_accuracy_sum"),
        *_columns(sa.Double, "achieved_met_share_sum achieved_accuracy_sum"),
        *_columns(sa.Double, "commanded_wh sensing_wh always_on_wh flight_wh"),
    )
    _of_fleet("hourly_unmet", "start site", *_columns(sa.Double, "planned_s achieved_s"))
    _of_fleet("uncounted_flows", "site start", *_columns(sa.Double, "flow_vph"))
