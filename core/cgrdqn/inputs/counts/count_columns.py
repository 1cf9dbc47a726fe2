"""Finds the columns that hold the counts, or else one that shows each row to be a vehicle."""

import shlex

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.tables.cells import quoted, unpacked
from cgrdqn.inputs.tables.columns import is_named, only
from cgrdqn.inputs.tables.numbers import parse_plain
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.inputs.tables.times import parse_stamps

_ADDING = " (repeat it to add columns up)"
_HEAD_ROWS = 200


class NotCountsError(InputError):
    """The table has no count column at all, so it is not a count table."""


def find_counts(
    cells: pd.DataFrame, sample: pd.DataFrame, free: list[str], clock: str | None
) -> dict[Role, list[str]]:
    """Return the columns of either the count or the vehicle role. `clock` is the column with the times."""
    numeric = [
        name for name in free if sample[name].str.fullmatch(r"\s*\d[\d.,'\s]*(e\+?\d+)?", case=False).any()
    ]
    head = unpacked(cells.head(_HEAD_ROWS))
    clock_s = parse_stamps(sample[clock], DateOrder.DAY_FIRST).clock_s if clock else np.zeros(1)
    # Intervals start on a grid of whole minutes, and vehicles come at any second.
    seconds = pd.Series(clock_s % 60).nunique()
    if at_any_second := seconds >= np.clip(len(sample) / 2, 2, 20):
        free = [name for name in free if name in numeric and not _counts_up(head[name])]
    try:
        return {Role.COUNT: _count_columns(list(sample.columns), free, numeric, bool((clock_s > 0).any()))}
    except NotCountsError:
        for name in head.columns:
            # At even times, a "vehicle number" may be a number of vehicles.
            if is_named(name, names.VEHICLE_NUMBER) and (at_any_second or _counts_up(head[name])):
                if head[name].nunique() <= len(head) / 2:  # It is a track.
                    raise
                return {Role.VEHICLE: [name]}
        if at_any_second and (traits := [n for n in head.columns if is_named(n, names.VEHICLE_TRAIT)]):
            return {Role.VEHICLE: traits[:1]}
        raise


def refuse_numbering(cells: pd.DataFrame, counts: list[str]) -> None:
    """Raise InputError if a column given as a count only numbers the rows."""
    for name in counts:
        may_number = is_named(name, f"{names.NOT_COUNT}|{names.VEHICLE_TRAIT}|")
        if may_number and _counts_up(unpacked(cells.head(_HEAD_ROWS))[name]):
            raise InputError(
                f"column {quoted(name)} numbers the rows, so it is no count; "
                "if each row is one vehicle, give --column vehicle=NAME instead"
            )


def _counts_up(cells: pd.Series) -> bool:
    return len(cells) > 3 and bool(np.mean(np.diff(parse_plain(cells)) == 1) > 0.9)


def _count_columns(header: list[str], free: list[str], numeric: list[str], is_timed: bool) -> list[str]:
    if totals := [name for name in free if is_named(name, names.TOTAL)]:
        return [only(Role.COUNT, totals, _ADDING)]
    usable = [name for name in free if not is_named(name, names.NOT_COUNT)]
    daily = [name for name in usable if name in numeric and is_named(name, names.DAILY)]
    shares = [name for name in free if name in numeric and is_named(name, names.SHARE)]
    counts = [
        name
        for name in usable
        if is_named(name, f"{names.COUNT}|{names.MINUTES}")
        and name not in (*shares, *daily)
        and not (daily and is_named(name, names.PEAK))
    ]
    if counts := [name for name in counts if name in numeric] or ([] if daily or shares else counts):
        return [only(Role.COUNT, counts, _ADDING)]
    # An unknown column of numbers may be one more share, which the sum would leave out.
    unknown = [
        name
        for name in usable
        if name in numeric
        and name not in (*shares, *daily)
        and "%" not in name
        and not is_named(name, names.ANY_ROLE)
    ]
    if daily and not (shares and is_timed):
        return [only(Role.COUNT, daily, _ADDING)]
    if shares and (not unknown or sum(is_named(name, names.MOVEMENT) for name in shares) >= 6):
        return shares
    if shares:
        given = " ".join(
            f"--column {shlex.quote(f'count={name[:60]}')}" for name in shares[:12] if name.isprintable()
        )
        raise NotCountsError(
            f"found no column of vehicle counts, only parts of one, and {quoted(*unknown)} may be another; "
            f"if not, give {given}"
        )
    raise NotCountsError(
        f"found no column of vehicle counts among {quoted(*header)}; name it with --column count=NAME"
        f"{_ADDING}, or give --column vehicle=NAME if each row is one vehicle"
    )
