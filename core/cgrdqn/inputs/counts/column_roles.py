"""Finds the role of each column in a count file: site, date, time, count and so on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.count_columns import NotCountsError, find_counts, refuse_numbering
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables import positions
from cgrdqn.inputs.tables.cells import distinct, sample
from cgrdqn.inputs.tables.columns import best_named, is_named, look_up, only, plain
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.times import DAY_S, WRITTEN_DATE, has_dates, parse_clock

POSITION_ROLES = tuple(map(Role, positions.ROLES))

_COLUMNS_A_DAY = (24, 48, 96, 144, 288)
_YEAR_MONTH_DAY = (Role.YEAR, Role.MONTH, Role.DAY)


@dataclass(frozen=True)
class ColumnRoles:
    columns: dict[Role, list[str]]
    """Only the roles that the file has."""
    intervals: dict[str, str]
    """A wide file's count columns, each with its time as text. Empty for a long file."""

    def column(self, role: Role) -> str | None:
        return self.columns[role][0] if role in self.columns else None

    def counts_are(self, pattern: str) -> bool:
        """Return whether the name of every count column matches."""
        counts = [] if self.intervals else self.columns.get(Role.COUNT, [])
        return bool(counts) and all(is_named(name, pattern) for name in counts)

    @property
    def is_daily(self) -> bool:
        return self.counts_are(names.DAILY)


def familiarity(row: Sequence[str], options: CountOptions) -> int:
    """Return how many of a row's cells are known or given column names. A run of times counts as two."""
    given = {plain(name) for each in options.columns.values() for name in each}
    known = f"{names.ANY_ROLE}|{positions.ANY_NAME}|{names.TOTAL}|{names.COUNT}|{names.DAILY}"
    words = {plain(cell) for cell in row if cell and not cell.isdigit()}
    wide = sum(np.isfinite(parse_clock(cell)) for cell in row if ":" in cell) > 4
    return 2 * int(wide) + sum(word in given or re.fullmatch(known, word) is not None for word in words)


def fit_as_counts(table: Table, options: CountOptions) -> int:
    """Return 0 for a sheet without counts, 1 for counts by speed or class, and 2 for other counts."""
    try:
        roles = find_column_roles(table.cells, options)
    except InputError as error:
        if isinstance(error, NotCountsError) or str(error).startswith("--column"):
            return 0
    else:
        if not (roles.intervals or roles.is_daily or roles.columns.keys() & {Role.DATE, Role.DAY, Role.TIME}):
            return 0
    return 1 if is_named(table.sheet or "", names.BREAKDOWN_SHEET) else 2


def find_column_roles(cells: pd.DataFrame, options: CountOptions) -> ColumnRoles:
    columns = {
        role: [look_up(name, cells.columns) for name in given]
        for role, given in options.columns.items()
        if given
    }
    spread = sample(cells)

    def free() -> list[str]:
        taken = {name for each in columns.values() for name in each}
        return [name for name in cells.columns if name not in taken]

    def claim(role: Role, candidates: Iterable[str]) -> None:
        if role not in columns and (found := _best_named(role, list(candidates))):
            columns[role] = [found]

    def timed(name: str) -> bool:
        return spread[name].str.extract(r"(\d:\d\d)")[0].nunique() > 1

    refuse_numbering(cells, columns.get(Role.COUNT, []))
    intervals = _interval_columns(columns.get(Role.COUNT) or free())
    if intervals:
        columns[Role.COUNT] = list(intervals)
    if not columns.keys() >= set(_YEAR_MONTH_DAY):
        dated = [name for name in free() if _is_date_column(name, spread[name])]
        dated = [name for name in dated if not is_named(name, names.BOOKKEEPING)] or dated
        dated = [name for name in dated if not is_named(name, names.LAST_DAY)] or dated
        claim(Role.DATE, dated)
        if Role.DATE not in columns and dated and Role.TIME not in columns:
            # Prefer a column with clock times: other dates are of data delivery or counter maintenance.
            columns[Role.DATE] = [only(Role.DATE, [n for n in dated if not intervals and timed(n)] or dated)]
    for role in _YEAR_MONTH_DAY:
        if Role.DATE in columns:
            break
        claim(role, free())
        if role not in columns:
            break
    if not intervals:
        clocks = [name for name in free() if any(is_named(name, each) for each in names.NAMES[Role.TIME])]
        # "From" may as well be a street.
        clocks = [n for n in clocks if not is_named(n, names.EITHER_END) or _has_clocks(spread[n])]
        if Role.DATE in columns and timed(date := columns[Role.DATE][0]):
            # The date column has clock times, so ignore columns for the interval's end or length.
            utc = "" if is_named(date, names.UTC) else f"|{names.UTC}"
            spare = f"{names.END}|(time )?(interval|period){utc}"
            clocks = [name for name in clocks if not is_named(name, spare)]
        if any(map(timed, clocks)):  # Then an "interval" column of bare numbers is an index, not a time.
            clocks = [n for n in clocks if timed(n) or not is_named(n, "(time )?(interval|period|bin|slot)")]
        claim(Role.TIME, clocks)
        if Role.TIME in columns:
            claim(Role.MINUTE, free())
    given = {str(role): columns.pop(role)[0] for role in POSITION_ROLES if role in columns}
    for word, name in positions.find_position_columns(spread[free()], given, options.crs).items():
        columns[Role(word)] = [name]
    # In a long file, an "id" that never recurs is a row number, not a site.
    claim(Role.SITE, (n for n in free() if intervals or plain(n) != "id" or _recurs(cells[n])))
    if intervals and Role.SITE not in columns and (corner := [n for n in free() if WRITTEN_DATE.search(n)]):
        columns[Role.SITE] = corner[:1]  # The file's date stands over the sites' names.
    if parts := columns.get(Role.PART, []) + [n for n in free() if is_named(n, names.NAMES[Role.PART][0])]:
        columns[Role.PART] = parts
    if not columns.keys() & {Role.COUNT, Role.VEHICLE}:
        clock = next((columns[role][0] for role in (Role.TIME, Role.DATE) if role in columns), None)
        columns |= find_counts(cells, spread, free(), clock)
    roles = ColumnRoles(columns, intervals)
    # A list of daily means has one row for a site, so there an "id" that never recurs is the site.
    if roles.counts_are(names.DAILY_MEAN):
        claim(Role.SITE, free())
    return roles


def _best_named(role: Role, candidates: list[str]) -> str | None:
    return best_named(role, names.NAMES[role], candidates)


def _recurs(column: pd.Series) -> bool:
    return len(distinct(first := column.head(50_000))[1]) < len(first)


def _has_clocks(sample: pd.Series) -> bool:
    return bool(sample.str.fullmatch(r".*\d:\d\d.*|\s*\d{1,4} ?([ap]m)?\s*", case=False).any())


def _is_date_column(name: str, sample: pd.Series) -> bool:
    # A bare number may be a spreadsheet's date, but only the column's name can say so.
    named = bool(_best_named(Role.DATE, [name])) or is_named(name, r".*\b(date|time)\b.*")
    return has_dates(
        [value for value in set(sample) if named or not re.fullmatch(r"\d*[.,]?\d*", value.strip())]
    )


def _interval_columns(header: list[str]) -> dict[str, str]:
    """Return a wide file's count columns with their times. Names may be 07:15, V00 to V95, or hour_1."""
    clock = r"(?:^|[^\d:])(\d\d?(?::\d\d| ?[ap]m\b| ?- ?\d\d?\b).*?)(?: #\d+)?$"
    timed = {}
    for name in header:
        if re.search(r"\d:\d\d", name) and has_dates([name]):
            timed[name] = name
        elif WRITTEN_DATE.search(name) and not re.search(r"\d:\d\d", name):
            continue
        elif (found := re.search(clock, name, re.I)) and np.isfinite(parse_clock(found[1])):
            timed[name] = found[1]
    if sum(bool(re.search(":|[ap]m", time, re.I)) for time in timed.values()) > 1 or len(timed) == 24:
        return timed

    series: dict[str, dict[str, str]] = defaultdict(dict)
    for name in header:
        if found := re.fullmatch(r"(\D*)(\d{1,4})(\D*)", plain(name)):
            series[f"{found[1].strip()}#{found[3].strip()}"][name] = found[2]
    for stem, digits in series.items():
        numbers = sorted(map(int, digits.values()))
        in_a_row = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        whole_day = in_a_row and numbers[0] <= 1 and len(numbers) in _COLUMNS_A_DAY
        if whole_day and not re.match("class|lane|ch", stem):
            minutes = {n: (int(d) - numbers[0]) * DAY_S // 60 // len(numbers) for n, d in digits.items()}
            return {name: f"{minute // 60}:{minute % 60:02}" for name, minute in minutes.items()}
        hours = in_a_row and re.fullmatch("(h|hr|hour)?#h?", stem)
        clocks = all(len(each) == 4 and int(each) % 5 == 0 for each in digits.values())
        if len(numbers) > 2 and (hours or clocks) and np.isfinite([*map(parse_clock, digits.values())]).all():
            return digits
    return {}
