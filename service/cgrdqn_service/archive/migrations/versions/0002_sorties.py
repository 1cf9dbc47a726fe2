"""Flown sorties and their visits."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"

_TIME = sa.DateTime(timezone=True)


def _columns(kind: Any, names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _of_sortie(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("fleet_key", sa.Integer, sa.ForeignKey("fleets.key"), primary_key=True),
        sa.Column("start", _TIME, primary_key=True),
        sa.Column("drone", sa.Text, primary_key=True),
        *columns,
        sqlite_with_rowid=False,
    )


def upgrade() -> None:
    _of_sortie(
        "sorties",
        *_columns(sa.Text, "id dock"),
        *_columns(_TIME, "launch land"),
        *_columns(sa.Double, "energy_wh planned_energy_wh landing_pct"),
        *_columns(sa.Text, "early released_by", nullable=True),
    )
    _of_sortie(
        "sortie_visits",
        sa.Column("ordinal", sa.Integer, primary_key=True),
        *_columns(sa.Text, "site"),
        *_columns(sa.Integer, "station"),
        *_columns(_TIME, "arrive leave"),
    )
