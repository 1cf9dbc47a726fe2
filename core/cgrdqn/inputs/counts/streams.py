"""Decides which rows of one site and time add up, and which are totals or duplicates.

A stream is one part of a site (an approach, a lane, a class) followed through time.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import POSITION_ROLES, ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.rows import UNMOTORISED, Rows
from cgrdqn.inputs.tables.cells import distinct, quoted
from cgrdqn.inputs.tables.codes import Mask, factorize, pair, repeated
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.model.arrays import Ints

# When clocks go back, one hour has two counts. So a site has parts only if over this share of times repeat.
_CLASH_SHARE = 0.1
_MOST_CLASSES = 20


def find_streams(rows: Rows, roles: ColumnRoles, options: CountOptions) -> tuple[Ints, list[str]]:
    """Return each row's stream, and the columns that tell streams apart.

    It also changes `rows`: totals and duplicates are marked as skipped, and a note may be added.
    """
    time = factorize(rows.time_s)[0]
    labels = cache(lambda name: distinct(rows.cells[str(name)]))
    parts = list(roles.columns.get(Role.PART, []))
    stream = rows.site
    for part in parts:
        stream = pair(stream, labels(part)[0])

    stream_time = pair(stream, time)
    if options.date and (again := repeated(stream_time, rows.kept & ~_duplicates(rows, stream_time))).any():
        raise InputError(
            f"row {rows.cells.index[int(again.argmax())]} has an earlier row's time, and may be of another "
            "day than --date; add a column of dates, or give --column site=NAME or --column part=NAME"
        )
    if (unresolved := _needs_parts(rows, stream, stream_time)).any():
        used = {name for role, each in roles.columns.items() if role not in POSITION_ROLES for name in each}
        stream_times = np.count_nonzero(np.bincount(stream_time[unresolved]))
        # Daily means under one road's name are often those of its stretches, which must not be added.
        may_be_sites = roles.counts_are(names.DAILY_MEAN) or not roles.columns.keys() & {
            Role.SITE,
            *POSITION_ROLES,
        }
        # A part has few labels, where a measurement or a row number has many.
        for name in sorted((n for n in rows.cells.columns if n not in used), key=lambda n: len(labels(n)[1])):
            finer = pair(stream_time, labels(name)[0])
            if np.count_nonzero(np.bincount(finer[unresolved])) > stream_times:
                if may_be_sites:
                    raise InputError(
                        f"rows of one time differ in column {quoted(name)}; give --column site=NAME "
                        "if it names sites, or --column part=NAME if it names parts of one site"
                    )
                stream, stream_time, parts = pair(stream, labels(name)[0]), finer, [*parts, name]
                if not (unresolved := _needs_parts(rows, stream, stream_time)).any():
                    break
                stream_times = np.count_nonzero(np.bincount(stream_time[unresolved]))

    for part in parts:
        _skip_by_label(rows, part, *labels(part), cache(lambda: pair(rows.site, time)))
    rows.skip(_duplicates(rows, stream_time), "a repeat of an earlier row's reading")
    if (again := repeated(stream_time, rows.kept)).any():
        rows.notes.append(
            f"Rows added to an earlier one of the same site and time, with no column to tell them apart: "
            f"{again.sum():,}, from row {rows.cells.index[int(again.argmax())]}."
        )
        if unresolved.any():
            stream = pair(stream, pd.Series(rows.kept).groupby(stream_time).cumsum().to_numpy() * unresolved)
    return stream, parts


def _skip_by_label(
    rows: Rows, part: str, label: Ints, texts: pd.Series, site_time: Callable[[], Ints]
) -> None:
    unmotorised, total = (
        texts.str.fullmatch(pattern, case=False).to_numpy(bool)
        for pattern in (names.UNMOTORISED_LABEL, names.TOTAL_LABEL)
    )
    rows.skip(unmotorised[label], UNMOTORISED)
    if 2 < len(texts) <= _MOST_CLASSES and is_named(part, names.CODED_PART) and texts.str.isdigit().all():
        total = _adds_up_the_others(rows, label, site_time())
    if total.any():
        has_parts = np.bincount(site_time(), rows.kept & ~total[label]) > 0
        rows.skip(total[label] & has_parts[site_time()], "a total of other rows")


def _adds_up_the_others(rows: Rows, label: Ints, site_time: Ints) -> Mask:
    """Mark the labels whose counts equal the sum of the others: a numeric code for "all vehicles"."""
    chosen = rows.kept & np.isin(site_time, site_time[:: len(site_time) // 2_000 + 1])
    vehicles = pd.Series(np.nansum(rows.vehicles[chosen], axis=1))
    sums = vehicles.groupby([site_time[chosen], label[chosen]]).sum()
    by_label = sums.unstack(fill_value=0).reindex(columns=range(label.max() + 1), fill_value=0).to_numpy()
    comparable = (by_label > 0) & ((by_label > 0).sum(axis=1, keepdims=True) > 2)
    agrees = comparable & (2 * by_label == by_label.sum(axis=1, keepdims=True))
    return np.asarray((agrees.sum(axis=0) >= 0.9 * comparable.sum(axis=0)) & (agrees.sum(axis=0) >= 5))


def _needs_parts(rows: Rows, stream: Ints, stream_time: Ints) -> Mask:
    """Mark the rows of sites where a stream often has different readings at one time."""
    if not repeated(stream_time, rows.kept).any():
        return np.zeros_like(rows.kept)
    fresh = rows.kept & ~_duplicates(rows, stream_time)
    clashes = np.bincount(stream, repeated(stream_time, fresh)) > _CLASH_SHARE * np.bincount(stream, fresh)
    return rows.kept & (np.bincount(rows.site, clashes[stream]) > 0)[rows.site]


def _duplicates(rows: Rows, stream_time: Ints) -> Mask:
    """Mark the rows with the same stream, time and counts as an earlier one."""
    duplicate = np.zeros_like(rows.kept)
    if (shared := rows.kept & (np.bincount(stream_time)[stream_time] > 1)).any():
        counts = pd.DataFrame(rows.vehicles[shared]).assign(stream_time=stream_time[shared])
        duplicate[shared] = pd.util.hash_pandas_object(counts, index=False).duplicated()
    return duplicate
