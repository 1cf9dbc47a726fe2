"""How long each count took, from its column's name or from the spacing of the times."""

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.rows import Rows
from cgrdqn.inputs.tables.cells import matches, quoted, sample
from cgrdqn.inputs.tables.codes import pair
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S, parse_stamps
from cgrdqn.model.arrays import Floats, Ints

_DAYS_IN = {"week(ly)?": 7, "month(ly)?": 365.25 / 12, "annual|yearly": 365.25}


def stated_interval_s(rows: Rows, roles: ColumnRoles, options: CountOptions) -> float | None:
    """Return the interval that an option or the counts' names give.

    Raise InputError where counts have only a date, and the file suggests that they are not of one day.
    """
    if options.interval_min:
        return 60.0 * options.interval_min
    if roles.is_daily:
        return DAY_S
    if rows.times.has_clock or roles.counts_are(names.HOURLY_RATE):
        return None
    for word, days in _DAYS_IN.items():
        if roles.counts_are(rf"(?!.*\b(avg|average|mean)\b)(.* )?({word})( .*)?"):
            return days * DAY_S
    if doubt := _doubt_of_one_day(rows, roles):
        raise InputError(
            f"{doubt}, so a count may not be one day's; give its length with --interval-min, "
            "such as 60 for an hour, 1440 for a day, 10080 for a week or 43830 for a month"
        )
    return None


def refuse_one_time_a_day(local_s: Ints, roles: ColumnRoles) -> None:
    """Raise InputError if several dates each carry one time, the same but for summer time, and not midnight.

    Exports write plain dates so: at noon, at 23:59, or as midnight in another zone.
    """
    is_timed = any(
        is_named(name, r"(?!.*(date|stamp)).*\b(time|hour)\b.*") for name in roles.columns.get(Role.DATE, [])
    )
    if is_timed or Role.TIME in roles.columns or roles.counts_are(names.HOURLY_RATE):
        return
    clock_s = local_s % DAY_S
    if not clock_s.min() or np.ptp(clock_s) not in (0, HOUR_S):
        return
    if len(_ascending(local_s)) == len(_ascending(local_s // DAY_S)) > 1:
        raise InputError(
            "its counts are all at about one time of day, so each may be an hour's or a whole day's; "
            "give --interval-min 60 or --interval-min 1440"
        )


def _doubt_of_one_day(rows: Rows, roles: ColumnRoles) -> str | None:
    if roles.counts_are(rf"{names.PEAK}|.*\b(hourly|\d+ ?(h|hrs?|hours?|days?))\b.*"):
        return f"the counts are in {quoted(*roles.columns[Role.COUNT])}"
    cells = sample(rows.cells)
    day_s = rows.times.row_s[rows.cells.index.get_indexer(cells.index)]
    for name, column in cells.items():
        if (
            is_named(str(name), names.DURATION)
            and not matches(column, r"((1|24|1440|86400)([.,]0+)?\D*)?").all()
        ):
            return f"column {quoted(str(name))} gives other lengths than a day"
        if is_named(str(name), names.LAST_DAY):
            last_s = (parse_stamps(column, order).day_s for order in DateOrder)
            if (np.fmin(*(np.abs(each - day_s) for each in last_s)) > DAY_S).any():
                return f"column {quoted(str(name))} ends counts days after they start"
    days = pd.DataFrame({"site": rows.site, "day": rows.times.row_s // DAY_S})[rows.kept].drop_duplicates()
    gaps = days.sort_values("day").groupby("site")["day"].diff().dropna()
    if len(gaps) > 1 and ((gaps == 7).all() or gaps.between(28, 31).all()):
        return f"its dates are a {'week' if gaps.iloc[0] == 7 else 'month'} apart"
    return None


def infer_intervals_s(site: Ints, time_s: Ints, sites: int) -> Floats:
    """Return each site's count interval, [sites], inferred from the spacing of its times."""
    span_s = (np.ptp(time_s) // DAY_S + 2) * DAY_S
    moments = _ascending(site * span_s + (time_s - time_s.min() // DAY_S * DAY_S))
    owner = moments // span_s
    gaps = np.sort((owner[1:] * span_s + np.diff(moments))[owner[1:] == owner[:-1]])
    # Take the 10th percentile: missing rows only lengthen gaps, and the very shortest may be a typo.
    first = np.searchsorted(gaps, np.arange(sites + 1) * span_s)
    spaced = np.diff(first) > 0
    gap_s = pd.Series(np.full(sites, np.nan))
    gap_s[spaced] = gaps[(first[:-1] + (np.diff(first) - 1) // 10)[spaced]] % span_s
    interval_s = (HOUR_S / (HOUR_S / gap_s).round()).where(gap_s <= 1.1 * HOUR_S)
    if interval_s.isna().any():
        times_a_day = np.bincount(_ascending(owner * DAY_S + moments % DAY_S) // DAY_S, minlength=sites)
        # Counts at 08:00 and 17:00 are peak hours, not nine-hour intervals: long ones must fill the day.
        interval_s = interval_s.fillna(gap_s.where((gap_s * times_a_day == DAY_S) & (times_a_day > 1)))
    if interval_s.isna().any():  # Among hourly sites, one that is only ever counted at midnight is daily.
        interval_s = interval_s.mask(spaced & (np.bincount(owner, moments % DAY_S, sites) == 0), DAY_S)
    if (interval_s < DAY_S).any():
        return interval_s.fillna(interval_s[interval_s < DAY_S].mode().iloc[0]).to_numpy(float)
    return interval_s.fillna(HOUR_S if (moments % DAY_S).any() else DAY_S).to_numpy(float)


def own_intervals_s(stream: Ints, time_s: Ints, usual_s: Floats) -> Floats:
    """Return each row's interval: `usual_s`, unless its stream's times keep another even step that day."""
    day = time_s // DAY_S
    stream_day = pair(stream, day - day.min())
    # Most days are whole at the usual step, and need no closer look.
    if (odd := np.bincount(stream_day, usual_s)[stream_day] != DAY_S).any():
        step_s = _even_steps_s(stream_day[odd], time_s[odd] % DAY_S)
        usual_s = usual_s.copy()
        usual_s[odd] = np.where(np.isnan(step_s), usual_s[odd], step_s)
    return usual_s


def _even_steps_s(stream_day: Ints, clock_s: Ints) -> Floats:
    """Return, for each row, the step of an hour or less that most of its day's times keep, or NaN."""
    owner, moment_s = np.divmod(_ascending(stream_day * DAY_S + clock_s), DAY_S)
    follows = owner[1:] == owner[:-1]
    owner, gap_s, moment_s = owner[1:][follows], np.diff(moment_s)[follows], moment_s[1:][follows]
    size = int(stream_day.max()) + 1
    step_s = np.full(size, DAY_S)
    np.minimum.at(step_s, owner, gap_s)
    steps = np.bincount(owner, (gap_s == step_s[owner]) & (moment_s % gap_s == 0), size)
    is_even = (steps > 1) & (2 * steps > np.bincount(owner, minlength=size)) & (HOUR_S % step_s == 0)
    return np.where(is_even, step_s, np.nan)[stream_day]


def _ascending(values: Ints) -> Ints:
    """Return the sorted distinct values. Sorting is several times quicker here than `np.unique`'s hash."""
    values = np.sort(values)
    return values.compress(np.append(True, values[1:] != values[:-1]))
