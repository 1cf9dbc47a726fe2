"""Reads a file of traffic counts into sites, each with its total and its typical day."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs import count_names as names
from cgrdqn.inputs.count_layout import familiarity, find_layout
from cgrdqn.inputs.count_options import CountOptions, Role
from cgrdqn.inputs.count_rows import Rows, parse_rows
from cgrdqn.inputs.count_streams import find_streams
from cgrdqn.inputs.table import SEPARATORS, read_table
from cgrdqn.inputs.times import DAY_S, HOUR_S, to_datetime
from cgrdqn.inputs.typical_day import infer_intervals_s, typical_days_vph
from cgrdqn.model.arrays import Floats, Ints


@dataclass(frozen=True)
class SiteCounts:
    id: str
    lat: float | None
    lon: float | None
    vehicles: int
    hourly_vph: tuple[float | None, ...]
    """The typical day by local hour: 24 values, None where the file never covers that hour."""
    interval_min: float


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    separator: str
    header_row: int
    wide: bool
    rows: int
    columns: dict[Role, list[str]]
    unused_columns: list[str]
    skipped: dict[str, list[int]]
    """Row numbers by reason."""
    notes: list[str]


@dataclass(frozen=True)
class Counts:
    sites: list[SiteCounts]
    """In the order of their ids."""
    start: datetime
    end: datetime
    """The first and the last interval's start, in local time."""
    reading: Reading

    @property
    def skipped_rows(self) -> int:
        return sum(map(len, self.reading.skipped.values()))


def read_counts(path: Path, options: CountOptions = CountOptions()) -> Counts:  # noqa: B008 (it is frozen)
    """Raises InputError, naming the file, where it is unreadable or can be read in two ways."""
    try:
        return _read(path, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path, options: CountOptions) -> Counts:
    table = read_table(path, options.encoding, partial(familiarity, options=options))
    layout = find_layout(table.cells, options)
    rows = parse_rows(table, layout, options)
    stream, parts = find_streams(rows, layout)
    if not rows.kept.any():
        causes = "; ".join(f"row {numbers[0]}: {reason}" for reason, numbers in rows.skipped.items())
        raise InputError(f"no row can be used ({causes})")

    readings, interval_s = _readings(rows, stream, bool(layout.intervals), options)
    if all(names.is_named(name, names.HOURLY_RATE) for name in layout.columns[Role.COUNT]):
        readings["vehicles"] *= readings["interval_s"] / HOUR_S
        rows.notes.append("The counts are read as vehicles an hour, as their column's name says.")
    if (readings["interval_s"] == DAY_S).any():
        rows.notes.append("Counts for whole days give no typical day; --column time=NAME names the times.")

    totals = readings.groupby("site")["vehicles"].sum().to_dict()
    hourly_vph = typical_days_vph(readings, len(rows.site_ids))
    position = _mean_positions(rows, options)
    sites = [
        SiteCounts(
            id=rows.site_ids[site],
            lat=_optional(position[site, 0]),
            lon=_optional(position[site, 1]),
            vehicles=round(totals[site]),
            hourly_vph=tuple(map(_optional, hourly_vph[site])),
            interval_min=float(interval_s[site] / 60),
        )
        for site in sorted(pd.unique(readings["site"]), key=lambda site: rows.site_ids[site])
    ]
    columns = {
        role: found for role in Role if (found := parts if role is Role.PART else layout.columns.get(role))
    }
    used = {name for found in columns.values() for name in found}
    reading = Reading(
        separator=SEPARATORS[table.separator],
        header_row=table.header_row,
        wide=bool(layout.intervals),
        rows=len(table.cells),
        columns=columns,
        unused_columns=[name for name in table.cells.columns if name not in used],
        skipped=rows.skipped,
        notes=rows.notes,
    )
    return Counts(
        sites, to_datetime(readings["time_s"].min()), to_datetime(readings["time_s"].max()), reading
    )


def _readings(rows: Rows, stream: Ints, wide: bool, options: CountOptions) -> tuple[pd.DataFrame, Floats]:
    """One line for each count in use, and each site's interval in seconds."""
    row, column = np.nonzero(rows.kept[:, None] & ~np.isnan(rows.vehicles))
    site, time_s = rows.site[row], (rows.time_s[row] + rows.offset_s[column]).astype(np.int64)
    stream = stream[row] if wide else stream[row] * len(rows.offset_s) + column
    readings = pd.DataFrame(
        {"site": site, "stream": stream, "time_s": time_s, "vehicles": rows.vehicles[row, column]}
    )
    sites = len(rows.site_ids)
    if options.interval_min:
        interval_s = np.full(sites, 60.0 * options.interval_min)
    elif wide:  # The header has every interval, even where a site's cells are empty.
        header = pd.DataFrame({"site": 0, "time_s": rows.offset_s})
        interval_s = infer_intervals_s(header, 1).repeat(sites)
    else:
        interval_s = infer_intervals_s(readings, sites)
    readings["interval_s"] = interval_s[site]
    if rows.marks_end:
        # Rounding down takes ends written as 07:14, 07:14:59 and 07:15 all to 07:00.
        readings["time_s"] = (time_s - 1 - (time_s - 1) % interval_s[site]).astype(np.int64)
        rows.notes.append("Each time is read as the end of its interval.")
    return readings, interval_s


def _mean_positions(rows: Rows, options: CountOptions) -> Floats:
    """[sites, 2]. Each distinct position counts once, however many rows give it."""
    known = pd.DataFrame(rows.position).assign(site=rows.site)[rows.kept].drop_duplicates()
    means = known.groupby("site").mean().round(8)
    if options.position:
        if (unplaced := means[0].isna()).sum() != 1:
            raise InputError(f"--position places one site, but {unplaced.sum()} sites have no position")
        means.loc[unplaced] = options.position
    return means.reindex(range(len(rows.site_ids))).to_numpy(float)


def _optional(value: float) -> float | None:
    return None if isnan(value) else float(value)
