"""Each kind of outbox entry, and the tables that it goes to.

A new kind needs a name in `KindName`, tables with their migration, and a line here. The drain, deletion and
moving then cover it.
"""

from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds import bins, flows, hours, sites, sorties
from cgrdqn_service.archive.kinds.rows import Rows
from cgrdqn_service.store.archiving.outbox import ALL_TIME, Entry


class Kind(NamedTuple):
    tables: tuple[sa.Table, ...]
    """An entry has one row in the first. It replaces the rows, in all of them, that share that row's key."""
    rows: Callable[[Entry], Rows]
    length_s: int | None
    """The time that an entry covers. None if it is not of any time."""

    def starts_within(self, period_s: range) -> range:
        """Return the times at which the entries that lie wholly within the period may start."""
        if self.length_s is None:
            return period_s if period_s == ALL_TIME else range(0)
        return range(
            -(-period_s.start // self.length_s) * self.length_s,
            period_s.stop // self.length_s * self.length_s,
        )


KINDS: dict[str, Kind] = {
    "site": Kind((tables.sites, tables.legs, tables.typical_days), sites.rows, None),
    "bin": Kind((tables.bins, tables.movement_counts, tables.approach_figures), bins.rows, BIN_S),
    "hour": Kind((tables.hourly_totals, tables.hourly_unmet), hours.rows, hours.HOUR_S),
    "flow": Kind((tables.uncounted_flows,), flows.rows, BIN_S),
    "sortie": Kind((tables.sorties, tables.sortie_visits), sorties.rows, 1),
}
