"""When each count of a count file was made, from whichever columns say so."""

from dataclasses import dataclass
from datetime import timezone

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.days import given_day_s, joined_days
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.synchro import is_volume_file
from cgrdqn.inputs.tables.cells import quoted, unpacked
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S, Stamps, parse_stamps
from cgrdqn.inputs.tables.zones import stated_zone, zone_lines
from cgrdqn.model.arrays import Floats

# More unreadable times than this mean an unknown format, not typos, so the file is refused.
_MAX_UNREADABLE_SHARE = 0.2


@dataclass(frozen=True)
class Times:
    """A count's time, as written, is its row's plus its column's."""

    row_s: Floats
    column_s: Floats
    utc_offset_s: Floats | None
    """[rows, 1] or [1, columns], NaN for a time that names no zone. None if none does."""
    marks_end: bool
    """Whether a time is the end of its interval."""
    has_clock: bool
    """False where every count has only a date."""


def parse_times(table: Table, roles: ColumnRoles, options: CountOptions) -> Times:
    cells = table.cells
    date, time, minute = (roles.column(role) for role in (Role.DATE, Role.TIME, Role.MINUTE))
    split_date = [name for role in (Role.YEAR, Role.MONTH, Role.DAY) if (name := roles.column(role))]
    day_s = clock_s = utc_offset_s = np.full(len(cells), np.nan)
    usual = DateOrder.MONTH_FIRST if is_volume_file(roles) else None
    if date:
        day_s, clock_s, utc_offset_s = parse_stamps(cells[date], options.date_order, usual)
    elif len(split_date) == 3 or (
        split_date and (roles.is_daily or options.interval_min) and not options.date
    ):
        day_s = joined_days(cells[split_date])
    if time:
        own = parse_stamps(cells[time], options.date_order)
        day_s = np.where(np.isnan(own.day_s), day_s, own.day_s)
        own_clock_s, on_the_hour = own.clock_s, np.floor(own.clock_s / HOUR_S) * HOUR_S == own.clock_s
        if minute:
            own_clock_s = own_clock_s + np.where(on_the_hour, 60 * parse_plain(cells[minute]).clip(0, 60), 0)
        # Exports often write plain dates as 00:00Z, so the date's zone applies only if the times agree.
        if np.isnan(own.utc_offset_s).all() and _repeats_stamp(clock_s, own_clock_s):
            own = Stamps(own.day_s, own.clock_s, utc_offset_s)
        utc_offset_s = own.utc_offset_s
        # An hour column beside a full timestamp must not round it off.
        clock_s = np.where(
            on_the_hour & (clock_s > own_clock_s) & (clock_s < own_clock_s + HOUR_S), clock_s, own_clock_s
        )

    sources = [name for name in (date, *split_date, time, minute) if name]
    column_s, utc_offset_s = (
        np.zeros(len(roles.columns.get(Role.COUNT) or roles.columns[Role.VEHICLE])),
        utc_offset_s[:, None],
    )
    if roles.intervals:
        header_day_s, column_s, utc_offset_s = _header(roles, options)
        if np.isfinite(header_day_s).all():
            day_s, column_s = np.zeros(len(cells)), header_day_s + column_s
    if np.isnan(day_s).all() and not (date or len(split_date) == 3):
        day_s = np.full(len(cells), float(given_day_s(table, roles, options)))
    elif options.date:
        raise InputError("--date is for a file without dates, and this one has its own")
    if roles.intervals:
        row_s, clock_s, utc_offset_s = day_s, column_s, utc_offset_s[None, :]
    elif time or np.isfinite(clock_s).any():
        writes_midnight = (clock_s == 0).any() and (clock_s > 0).any()
        if not (time or writes_midnight) and np.nanmin(clock_s) <= HOUR_S:
            clock_s = np.nan_to_num(clock_s)  # Spreadsheets write midnight as the bare date.
        row_s = day_s + clock_s
    else:
        row_s = day_s

    if (unreadable := np.isnan(row_s)).sum() > max(2, _MAX_UNREADABLE_SHARE * len(cells)):
        first = unpacked(cells.iloc[[int(unreadable.argmax())]]).iloc[0]
        raise InputError(
            f"row {first.name}, {quoted(*sources)}: {quoted(*first[sources])} is not a date and time, and "
            f"{unreadable.sum():,} rows are like it; write 2024-03-31 07:00, "
            "or check --column and --date-order"
        )
    # A zone with a place's name, such as Europe/Berlin, says that the times are local already.
    zone = stated_zone([*sources, *zone_lines(table.title)])
    if isinstance(zone, timezone) and not is_named(time or date or "", names.LOCAL):
        utc_offset_s = np.nan_to_num(utc_offset_s, nan=zone.utcoffset(None).total_seconds())
    zoned = (clock_s > 0).any() and np.isfinite(utc_offset_s).any()
    ends_at_midnight = (clock_s == DAY_S).any() and not (clock_s == 0).any()
    marks_end = bool(ends_at_midnight) or is_named(time or date or "", names.END)
    return Times(
        row_s, column_s, utc_offset_s if zoned else None, marks_end, bool((clock_s > 0).any() or time)
    )


def _repeats_stamp(stamp_clock_s: Floats, clock_s: Floats) -> bool:
    """Return whether a time column only repeats the times in the date column."""
    return not (np.abs(stamp_clock_s - clock_s) >= HOUR_S).any() and bool((stamp_clock_s > 0).any())


def _header(roles: ColumnRoles, options: CountOptions) -> Stamps:
    header = pd.Series(list(roles.intervals.values()), index=[1] * len(roles.intervals), name="times")
    stamps = parse_stamps(header, options.date_order)
    if (unread := np.isnan(stamps.clock_s)).any():
        raise InputError(f"the name of column {quoted(header[unread].iloc[0])} is not a time")
    if not np.isfinite(stamps.day_s).all() and len(set(stamps.clock_s)) < len(header):
        raise InputError("two columns stand for the same time; name those to use with --column count=NAME")
    return stamps
