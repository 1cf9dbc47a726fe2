"""When each count of a count file was made, from whichever columns say so."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables.cells import distinct, quoted, unpacked
from cgrdqn.inputs.tables.codes import examples, factorize, pair
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S, Stamps, parse_stamps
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


def parse_times(cells: pd.DataFrame, roles: ColumnRoles, options: CountOptions) -> Times:
    date, time, minute = (roles.column(role) for role in (Role.DATE, Role.TIME, Role.MINUTE))
    split_date = [name for role in (Role.YEAR, Role.MONTH, Role.DAY) if (name := roles.column(role))]
    day_s = clock_s = utc_offset_s = np.full(len(cells), np.nan)
    if date:
        day_s, clock_s, utc_offset_s = parse_stamps(cells[date], options.date_order)
    elif len(split_date) == 3:
        day_s = _joined_days(cells[split_date])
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
    column_s, utc_offset_s = np.zeros(len(roles.columns[Role.COUNT])), utc_offset_s[:, None]
    if roles.intervals:
        header_day_s, column_s, utc_offset_s = _header(roles, options)
        if np.isfinite(header_day_s).all():
            day_s, column_s = np.zeros(len(cells)), header_day_s + column_s
        row_s, clock_s, utc_offset_s = day_s, column_s, utc_offset_s[None, :]
    elif time or np.isfinite(clock_s).any():
        if not (time or (clock_s == 0).any()) and np.nanmin(clock_s) <= HOUR_S:
            clock_s = np.nan_to_num(clock_s)  # Spreadsheets write midnight as the bare date.
        row_s = day_s + clock_s
    else:
        row_s = day_s

    if np.isnan(day_s).all() and not (date or split_date):
        raise InputError(f"found no dates among {quoted(*cells.columns)}; name them with --column date=NAME")
    if (unreadable := np.isnan(row_s)).sum() > max(2, _MAX_UNREADABLE_SHARE * len(cells)):
        first = unpacked(cells.iloc[[int(unreadable.argmax())]]).iloc[0]
        raise InputError(
            f"row {first.name}, {quoted(*sources)}: {quoted(*first[sources])} is not a date and time, and "
            f"{unreadable.sum():,} rows are like it; write 2024-03-31 07:00, "
            "or check --column and --date-order"
        )
    if any(is_named(name, names.UTC) for name in sources) and not is_named(time or "", names.LOCAL):
        utc_offset_s = np.nan_to_num(utc_offset_s)
    zoned = (clock_s > 0).any() and np.isfinite(utc_offset_s).any()
    ends_at_midnight = (clock_s == DAY_S).any() and not (clock_s == 0).any()
    marks_end = bool(ends_at_midnight) or is_named(time or date or "", names.END)
    return Times(row_s, column_s, utc_offset_s if zoned else None, marks_end)


def _repeats_stamp(stamp_clock_s: Floats, clock_s: Floats) -> bool:
    """Return whether a time column only repeats the times in the date column."""
    return not (np.abs(stamp_clock_s - clock_s) >= HOUR_S).any() and bool((stamp_clock_s > 0).any())


def _joined_days(cells: pd.DataFrame) -> Floats:
    """Return each row's midnight in seconds since 1970, from columns of year, month and day."""
    year, month, day = (distinct(column)[0] for _, column in cells.items())
    codes = factorize(pair(pair(year, month), day))[0]
    dates = unpacked(cells.iloc[examples(codes)]).to_numpy()
    texts = pd.Series(["/".join(date) for date in dates], dtype=object)
    # A year of two digits would pass for a day.
    return parse_stamps(texts.str.replace(r"^\s*(\d\d)\s*/", r"20\1/", regex=True), None).day_s[codes]


def _header(roles: ColumnRoles, options: CountOptions) -> Stamps:
    header = pd.Series(list(roles.intervals.values()), index=[1] * len(roles.intervals), name="times")
    stamps = parse_stamps(header, options.date_order)
    if (unread := np.isnan(stamps.clock_s)).any():
        raise InputError(f"the name of column {quoted(header[unread].iloc[0])} is not a time")
    if not np.isfinite(stamps.day_s).all() and len(set(stamps.clock_s)) < len(header):
        raise InputError("two columns stand for the same time; name those to use with --column count=NAME")
    return stamps
