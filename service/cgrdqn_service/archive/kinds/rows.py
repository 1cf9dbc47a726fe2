"""What the kinds share: an entry's rows, and selecting a period's."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

Rows = dict[sa.Table, list[dict[str, Any]]]
"""By table. The columns of the first row's key need not be repeated in the others."""


def time_of(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)


def starting_in(table: sa.Table, period_s: range) -> sa.ColumnElement[bool]:
    return (table.c.start >= time_of(period_s.start)) & (table.c.start < time_of(period_s.stop))


def in_order(table: sa.Table, fleet_key: int) -> sa.Select[Any]:
    return sa.select(table).where(table.c.fleet_key == fleet_key).order_by(*table.primary_key)
