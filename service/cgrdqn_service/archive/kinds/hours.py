"""Hourly totals. The archive has times where a `Tally` has slots, which mean nothing without its fleet."""

from collections import defaultdict
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds.rows import Rows, in_order, starting_in
from cgrdqn_service.clock import SlotClock
from cgrdqn_service.store.archiving.outbox import Entry
from cgrdqn_service.tally import Tally

HOUR_S = 3_600
_PAYLOAD = TypeAdapter(tuple[int, int, Tally])
_SUMS = ("planned_met_share", "planned_accuracy", "achieved_met_share", "achieved_accuracy")
_PLAIN = ("slots", "fallbacks", "achieved_slots", "commanded_wh", "sensing_wh", "always_on_wh", "flight_wh")
_COLUMNS = {name: f"{name}_sum" for name in _SUMS} | {name: name for name in _PLAIN}


def unpacked(entry: Entry) -> Tally:
    return _PAYLOAD.validate_json(entry.payload)[2]


def rows(entry: Entry) -> Rows:
    epoch_ms, slot_ms, tally = _PAYLOAD.validate_json(entry.payload)
    clock, planned, achieved = SlotClock(0, epoch_ms, slot_ms), tally.planned_unmet_s, tally.achieved_unmet_s
    period = {"start": clock.start_of(tally.first_slot), "until": clock.start_of(tally.last_slot + 1)}
    figures = {column: getattr(tally, name) for name, column in _COLUMNS.items()}
    return {
        tables.hourly_totals: [period | figures | {"slot_ms": slot_ms}],
        tables.hourly_unmet: [
            {"site": site, "planned_s": planned.get(site, 0), "achieved_s": achieved.get(site, 0)}
            for site in planned | achieved
        ],
    }


def read(connection: sa.Connection, fleet_key: int, clock: SlotClock, period_s: range) -> list[Tally]:
    """Return the fleet's first summary, which shows when its totals begin, and those of the period."""
    totals, unmet = tables.hourly_totals, tables.hourly_unmet
    by_start = defaultdict[datetime, list[tuple[str, float, float]]](list)
    for row in connection.execute(in_order(unmet, fleet_key).where(starting_in(unmet, period_s))):
        by_start[row.start].append((row.site, row.planned_s, row.achieved_s))
    query = in_order(totals, fleet_key).where(_on_clock(clock))
    found = [
        *connection.execute(query.limit(1)),
        *connection.execute(query.where(starting_in(totals, period_s))),
    ]
    return [
        Tally(
            first_slot=_slot_at(clock, row.start),
            last_slot=_slot_at(clock, row.until) - 1,
            planned_unmet_s={site: seconds for site, seconds, _ in by_start[row.start] if seconds},
            achieved_unmet_s={site: seconds for site, _, seconds in by_start[row.start] if seconds},
            **{name: getattr(row, column) for name, column in _COLUMNS.items()},
        )
        for row in found
    ]


def _on_clock(clock: SlotClock) -> sa.ColumnElement[bool]:
    """Leave out hours that are not in the fleet's slots, as when it was made anew after Redis was lost."""
    totals = tables.hourly_totals.c
    return (totals.slot_ms == clock.slot_ms) & (totals.start >= clock.start_of(0))


def _slot_at(clock: SlotClock, time: datetime) -> int:
    return clock.slot_at(round(time.timestamp() * 1000))
