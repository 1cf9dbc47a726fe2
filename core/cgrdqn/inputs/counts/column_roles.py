"""Finds the role of each column in a count file: site, date, time, count and so on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables import positions
from cgrdqn.inputs.tables.cells import distinct, quoted, sample
from cgrdqn.inputs.tables.columns import best_named, is_named, look_up, only, plain
from cgrdqn.inputs.tables.times import DAY_S, has_dates, parse_clock

POSITION_ROLES = tuple(map(Role, positions.ROLES))

_ADDING = " (repeat it to add columns up)"
_COLUMNS_A_DAY = (24, 48, 96, 144, 288)
_YEAR_MONTH_DAY = (Role.YEAR, Role.MONTH, Role.DAY)


class _NotCountsError(InputError):
    """The table has no count column at all, so it is not a count table."""


@dataclass(frozen=True)
class ColumnRoles:
    columns: dict[Role, list[str]]
    """Only the roles that the file has."""
    intervals: dict[str, str]
    """A wide file's count columns, each with its time as text. Empty for a long file."""

    def column(self, role: Role) -> str | None:
        return self.columns[role][0] if role in self.columns else None


def familiarity(row: Sequence[str], options: CountOptions) -> int:
    """Return how many of a row's cells are known or given column names. A run of times counts as two."""
    given = {plain(name) for each in options.columns.values() for name in each}
    known = f"{names.ANY_ROLE}|{positions.ANY_NAME}|{names.TOTAL}|{names.COUNT}"
    words = {plain(cell) for cell in row if cell and not cell.isdigit()}
    wide = sum(np.isfinite(parse_clock(cell)) for cell in row if ":" in cell) > 4
    return 2 * int(wide) + sum(word in given or re.fullmatch(known, word) is not None for word in words)


def could_be_counts(cells: pd.DataFrame, options: CountOptions) -> bool:
    try:
        roles = find_column_roles(cells, options)
    except InputError as error:
        return not (isinstance(error, _NotCountsError) or str(error).startswith("--column"))
    return bool(roles.intervals or roles.columns.keys() & {Role.DATE, Role.DAY, Role.TIME})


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

    intervals = _interval_columns(columns.get(Role.COUNT) or free())
    if intervals:
        columns[Role.COUNT] = list(intervals)
    if not columns.keys() >= set(_YEAR_MONTH_DAY):
        dated = [name for name in free() if _is_date_column(name, spread[name])]
        dated = [name for name in dated if not is_named(name, names.BOOKKEEPING)] or dated
        claim(Role.DATE, dated)
        if Role.DATE not in columns and dated and Role.TIME not in columns:
            # Prefer a column with clock times: other dates are of data delivery or counter maintenance.
            columns[Role.DATE] = [only(Role.DATE, [n for n in dated if not intervals and timed(n)] or dated)]
    if Role.DATE not in columns and all(r in columns or _best_named(r, free()) for r in _YEAR_MONTH_DAY):
        for role in _YEAR_MONTH_DAY:
            claim(role, free())
    if not intervals:
        clocks = [name for name in free() if any(is_named(name, each) for each in names.NAMES[Role.TIME])]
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
    if parts := columns.get(Role.PART, []) + [n for n in free() if is_named(n, names.NAMES[Role.PART][0])]:
        columns[Role.PART] = parts
    if Role.COUNT not in columns:
        columns[Role.COUNT] = _count_columns(spread, free())
    return ColumnRoles(columns, intervals)


def _best_named(role: Role, candidates: list[str]) -> str | None:
    return best_named(role, names.NAMES[role], candidates)


def _recurs(column: pd.Series) -> bool:
    return len(distinct(first := column.head(50_000))[1]) < len(first)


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
        if whole_day and not re.match("class|lane", stem):
            minutes = {n: (int(d) - numbers[0]) * DAY_S // 60 // len(numbers) for n, d in digits.items()}
            return {name: f"{minute // 60}:{minute % 60:02}" for name, minute in minutes.items()}
        hours = in_a_row and re.fullmatch("(h|hr|hour)?#h?", stem)
        clocks = all(len(each) == 4 and int(each) % 5 == 0 for each in digits.values())
        if len(numbers) > 2 and (hours or clocks) and np.isfinite([*map(parse_clock, digits.values())]).all():
            return digits
    return {}


def _count_columns(sample: pd.DataFrame, free: list[str]) -> list[str]:
    if totals := [name for name in free if is_named(name, names.TOTAL)]:
        return [only(Role.COUNT, totals, _ADDING)]
    numeric = [
        name for name in free if sample[name].str.fullmatch(r"\s*\d[\d.,'\s]*(e\+?\d+)?", case=False).any()
    ]
    shares = [name for name in numeric if is_named(name, names.SHARE)]
    counts = [
        n for n in free if is_named(n, names.COUNT) and not is_named(n, names.NOT_COUNT) and n not in shares
    ]
    if counts:
        return [only(Role.COUNT, [name for name in counts if name in numeric] or counts, _ADDING)]
    # An unknown column of numbers may be one more share, which the sum would leave out.
    unknown = [
        n for n in numeric if n not in shares and not is_named(n, f"{names.NOT_COUNT}|{names.ANY_ROLE}")
    ]
    if shares and (not unknown or sum(is_named(name, names.MOVEMENT) for name in shares) >= 6):
        return shares
    raise _NotCountsError(
        f"found no column of vehicle counts among {quoted(*sample.columns)}; "
        f"name it with --column count=NAME{_ADDING}"
    )
