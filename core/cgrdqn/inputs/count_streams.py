"""Rows of one site at one time: which add up, and which say the same thing twice.

A stream is one part of a site (an approach, a lane, a class) followed through time.
"""

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs import count_names as names
from cgrdqn.inputs.count_layout import Layout
from cgrdqn.inputs.count_options import Role
from cgrdqn.inputs.count_rows import Rows
from cgrdqn.inputs.table import Mask, distinct, matches, quoted
from cgrdqn.model.arrays import Ints

# A clock change gives one hour two counts. A site has parts only if that happens far more often.
_PARTED_SHARE = 0.1


def find_streams(rows: Rows, layout: Layout) -> tuple[Ints, list[str]]:
    """Each row's stream, and the columns that tell streams apart. Skips the rows that must not add up."""
    time = pd.factorize(rows.time_s, use_na_sentinel=False)[0]
    reading = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(rows.vehicles), index=False))[0]
    parts = list(layout.columns.get(Role.PART, []))
    stream = rows.site
    for part in parts:
        stream = _pair(stream, distinct(rows.cells[part])[0])

    if (parted := _parted(rows, stream, time, reading)).any():
        used = {
            name for role, each in layout.columns.items() if role not in (Role.LAT, Role.LON) for name in each
        }
        labels = {name: distinct(rows.cells[name])[0] for name in rows.cells.columns if name not in used}
        # A part has few labels, where a measurement or a row number has many.
        for name in sorted(labels, key=lambda name: labels[name].max()):
            finer = _pair(stream, labels[name])
            if len(pd.unique(_pair(finer, time)[parted])) > len(pd.unique(_pair(stream, time)[parted])):
                if len(rows.site_ids) == 1 and not layout.columns.keys() & {Role.SITE, Role.LAT}:
                    raise InputError(
                        f"rows of one time differ in column {quoted(name)}; give --column site=NAME "
                        "if it names sites, or --column part=NAME if it names parts of one site"
                    )
                stream, parts = finer, [*parts, name]
                if not (parted := _parted(rows, stream, time, reading)).any():
                    break

    for part in parts:
        rows.skip(matches(rows.cells[part], names.UNMOTORISED_LABEL), "pedestrians or bicycles")
        if (total := matches(rows.cells[part], names.TOTAL_LABEL)).any():
            moment = _pair(rows.site, time)
            rows.skip(total & np.isin(moment, moment[rows.kept & ~total]), "a total of other rows")
    slot = _pair(stream, time)
    rows.skip(_repeated(_pair(slot, reading), rows.kept), "a repeat of an earlier row's reading")
    if (again := _repeated(slot, rows.kept)).any():
        rows.notes.append(
            f"Rows added to an earlier one of the same site and time, with no column to tell them apart: "
            f"{again.sum():,}, from row {rows.cells.index[int(again.argmax())]}."
        )
        turn = pd.Series(rows.kept).groupby(slot).cumsum().to_numpy()
        stream = _pair(stream, turn * parted)
    return stream, parts


def _parted(rows: Rows, stream: Ints, time: Ints, reading: Ints) -> Mask:
    """The rows of sites where a stream often has different readings at one time."""
    slot = _pair(stream, time)
    if not _repeated(slot, rows.kept).any():
        return np.zeros_like(rows.kept)
    fresh = rows.kept & ~_repeated(_pair(slot, reading), rows.kept)
    clashes = np.bincount(stream, _repeated(slot, fresh)) > _PARTED_SHARE * np.bincount(stream, fresh)
    return rows.kept & np.isin(rows.site, rows.site[clashes[stream]])


def _pair(first: Ints, second: Ints) -> Ints:
    """One code for each distinct pair of codes."""
    codes: Ints = pd.factorize(first * (second.max() + 1) + second)[0]
    return codes


def _repeated(codes: Ints, among: Mask) -> Mask:
    return among & pd.Series(np.where(among, codes, -1)).duplicated().to_numpy()
