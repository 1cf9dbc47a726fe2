"""A count file's rows as numbers, and the record of those that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs import count_names as names
from cgrdqn.inputs.count_layout import Layout
from cgrdqn.inputs.count_options import CountOptions, DecimalMark, Role
from cgrdqn.inputs.numbers import parse_numbers, parse_plain
from cgrdqn.inputs.table import Mask, Table, distinct, matches, quoted
from cgrdqn.inputs.times import DAY_S, HOUR_S, ZONED, parse_moments
from cgrdqn.model.arrays import Floats, Ints

MAX_COUNTS = 30_000_000
MAX_VEHICLES = 10_000_000
LONE_SITE_ID = "site"

# Past this share of the rows it is a spelling that we don't know, not a few slips.
_MAX_UNREADABLE_SHARE = 0.2


@dataclass
class Rows:
    """Arrays have an entry for each row of `cells`; `kept` marks those still in use."""

    cells: pd.DataFrame
    site_ids: list[str]
    site: Ints
    position: Floats
    """[rows, 2]: latitude and longitude, NaN where unknown."""
    time_s: Floats
    offset_s: Floats
    """[columns]: added to `time_s` for each column of `vehicles`."""
    vehicles: Floats
    """[rows, columns], NaN where missing. The columns are intervals if wide, and otherwise parts."""
    marks_end: bool
    """Whether a time is the end of its interval."""
    notes: list[str]
    kept: Mask = field(init=False)
    skipped: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.cells), bool)

    def skip(self, which: Mask, reason: str) -> None:
        if (newly := which & self.kept).any():
            self.skipped.setdefault(reason, []).extend(self.cells.index[newly].tolist())
            self.kept &= ~newly


def parse_rows(table: Table, layout: Layout, options: CountOptions) -> Rows:
    cells, notes = table.cells, list[str]()
    position = _positions(cells, layout, notes)
    site, site_ids = _sites(cells, layout, position)
    time_s, offset_s, marks_end = _times(cells, layout, options, notes)
    vehicles = _vehicles(table, layout, options)
    rows = Rows(cells, site_ids.tolist(), site, position, time_s, offset_s, vehicles, marks_end, notes)

    rows.skip(
        site_ids.str.fullmatch(names.TOTAL_LABEL, case=False).to_numpy(bool)[site], "a total of other rows"
    )
    rows.skip(np.isnan(time_s), "no readable date and time")
    rows.skip((site_ids == "").to_numpy()[site], "no site")
    rows.skip(np.asarray(np.isnan(vehicles).all(axis=1)), f"no count from 0 to {MAX_VEHICLES:,}")
    if gaps := int(np.isnan(vehicles[rows.kept]).sum()):
        notes.append(f"Cells without a readable count are left out: {gaps:,}.")
    return rows


def _positions(cells: pd.DataFrame, layout: Layout, notes: list[str]) -> Floats:
    lat, lon = layout.column(Role.LAT), layout.column(Role.LON)
    if not (lat and lon):
        if lat or lon:
            notes.append(f"Positions need --column {Role.LON if lat else Role.LAT}=NAME as well.")
        return np.full((len(cells), 2), np.nan)
    position = np.column_stack([parse_plain(cells[lat]), parse_plain(cells[lon])])
    known = (np.abs(position) <= (90, 180)).all(axis=1) & position.any(axis=1)
    if not known.all():
        notes.append(
            f"Rows whose position is missing, 0,0 or not in degrees: {(~known).sum():,}, "
            f"from row {cells.index[int(known.argmin())]}."
        )
    position[~known] = np.nan
    return position


def _sites(cells: pd.DataFrame, layout: Layout, position: Floats) -> tuple[Ints, pd.Series]:
    if column := layout.column(Role.SITE):
        return distinct(cells[column])
    if np.isnan(position).all():
        return np.zeros(len(cells), np.int64), pd.Series([LONE_SITE_ID])
    codes, places = pd.factorize(position[:, 0] + 1j * position[:, 1], use_na_sentinel=False)
    return codes, pd.Series(["" if np.isnan(place) else f"{place.real},{place.imag}" for place in places])


def _times(
    cells: pd.DataFrame, layout: Layout, options: CountOptions, notes: list[str]
) -> tuple[Floats, Floats, bool]:
    """Each row's time, each interval's offset from it, and whether they mark the ends of intervals."""
    day_s = clock_s = np.full(len(cells), np.nan)
    date, time, minute = (layout.column(role) for role in (Role.DATE, Role.TIME, Role.MINUTE))
    split_date = [name for role in (Role.YEAR, Role.MONTH, Role.DAY) if (name := layout.column(role))]
    if date:
        day_s, clock_s = parse_moments(cells[date], options.date_order)
    elif len(split_date) == 3:
        day_s, _ = parse_moments(cells[split_date[0]].str.cat(cells[split_date[1:]], sep="/"), None)
    if time:
        own_day_s, own_clock_s = parse_moments(cells[time], options.date_order)
        day_s = np.where(np.isnan(own_day_s), day_s, own_day_s)
        on_the_hour = own_clock_s % HOUR_S == 0
        if minute:
            own_clock_s = own_clock_s + np.where(on_the_hour, 60 * parse_plain(cells[minute]).clip(0, 60), 0)
        # An hour column beside a full timestamp must not round it off.
        clock_s = np.where(
            on_the_hour & (clock_s > own_clock_s) & (clock_s < own_clock_s + HOUR_S), clock_s, own_clock_s
        )

    offset_s = np.zeros(len(layout.columns[Role.COUNT]))
    if layout.intervals:
        header = pd.Series(list(layout.intervals.values()), index=[1] * len(layout.intervals), name="times")
        header_day_s, offset_s = parse_moments(header, options.date_order)
        if (unread := np.isnan(offset_s)).any():
            raise InputError(f"the name of column {quoted(header[unread].iloc[0])} is not a time")
        if np.isfinite(header_day_s).all():
            day_s, offset_s = np.zeros(len(cells)), header_day_s + offset_s
        elif len(set(offset_s)) < len(offset_s):
            raise InputError(
                "two columns stand for the same time; name those to use with --column count=NAME"
            )
        time_s, clock_s = day_s, offset_s
    else:
        time_s = day_s + (clock_s if time or np.isfinite(clock_s).any() else 0)

    sources = [name for name in (date, *split_date, time, minute) if name]
    if np.isnan(day_s).all() and not (date or split_date):
        raise InputError(f"found no dates among {quoted(*cells.columns)}; name them with --column date=NAME")
    if (unreadable := np.isnan(time_s)).sum() > max(2, _MAX_UNREADABLE_SHARE * len(cells)):
        first = cells.iloc[int(unreadable.argmax())]
        raise InputError(
            f"row {first.name}, {quoted(*sources)}: {quoted(*first[sources])} is not a date and time, and "
            f"{unreadable.sum():,} rows are like it; write 2024-03-31 07:00, "
            "or check --column and --date-order"
        )
    if zoned := [name for name in sources if matches(cells[name].head(), ZONED).any()]:
        notes.append(f"The time zone in {quoted(*zoned)} is ignored: times are taken as local.")
    ends_at_midnight = (clock_s == DAY_S).any() and not (clock_s == 0).any()
    return time_s, offset_s, bool(ends_at_midnight) or names.is_named(time or date or "", names.END)


def _vehicles(table: Table, layout: Layout, options: CountOptions) -> Floats:
    counts = table.cells[layout.columns[Role.COUNT]]
    if counts.size > MAX_COUNTS:
        raise InputError(f"it has {counts.size:,} counts and the limit is {MAX_COUNTS:,}; keep fewer days")
    degrees = "".join(table.cells[lat].head(20)) if (lat := layout.column(Role.LAT)) else ""
    others = DecimalMark.COMMA if "," in degrees else None
    if not others and ("." in degrees or table.separator == ","):
        others = DecimalMark.POINT
    vehicles = parse_numbers(counts, options.decimal, others)
    vehicles[(vehicles < 0) | (vehicles > MAX_VEHICLES)] = np.nan
    return vehicles
