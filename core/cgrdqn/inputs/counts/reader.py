"""Reads a file of traffic counts into sites, each with its total and its typical day."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from math import isnan
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError, naming
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import could_be_counts, familiarity, find_column_roles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.readings import local_readings
from cgrdqn.inputs.counts.rows import Rows, parse_rows, site_places
from cgrdqn.inputs.counts.streams import find_streams
from cgrdqn.inputs.counts.typical_day import Readings, typical_days
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.table import SEPARATORS, load, parse_table
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S, to_datetime
from cgrdqn.inputs.tables.zones import zone_named
from cgrdqn.model.arrays import Floats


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
    sheet: str | None = None

    @property
    def skipped_rows(self) -> int:
        return sum(map(len, self.skipped.values()))


@dataclass(frozen=True)
class CountFile:
    sites: list[SiteCounts]
    """In the order of their ids."""
    start: datetime
    end: datetime
    """The first and the last interval's start, in local time."""
    reading: Reading


def read_counts(
    path: Path,
    options: CountOptions = CountOptions(),  # noqa: B008 (it is frozen)
    progress: Callable[[float], None] | None = None,
) -> CountFile:
    """Return a file's counts. Raise InputError, naming the file, if it is unreadable or ambiguous.

    `progress` is called with the share of the work done, up to 1.
    """
    if options.timezone:
        zone_named(options.timezone)
    with naming(path):
        return _read(path, options, progress or (lambda share: None))


def _read(path: Path, options: CountOptions, progress: Callable[[float], None]) -> CountFile:
    table = parse_table(
        load(path),
        options.encoding,
        partial(familiarity, options=options),
        options.sheet,
        fits=lambda table: could_be_counts(table.cells, options),
        progress=lambda share: progress(0.6 * share),
    )
    roles = find_column_roles(table.cells, options)
    rows = parse_rows(table, roles, options)
    progress(0.7)
    stream, parts = find_streams(rows, roles)
    if not rows.kept.any():
        causes = "; ".join(f"row {numbers[0]}: {reason}" for reason, numbers in rows.skipped.items())
        raise InputError(f"no row can be used ({causes})")
    progress(0.8)

    position = _mean_positions(rows, options)
    readings, interval_s = local_readings(rows, stream, bool(roles.intervals), position, options)
    by_row = sum((np.fmax(column, 0) for column in readings.vehicles.T), np.zeros(len(readings.site)))
    totals = np.bincount(readings.site, by_row, len(rows.site_ids)).astype(float)
    hourly_vph = typical_days(readings, interval_s)
    if all(is_named(name, names.HOURLY_RATE) for name in roles.columns[Role.COUNT]):
        totals = totals * interval_s / HOUR_S
        rows.notes.append("The counts are read as vehicles an hour, as their column's name says.")
    else:
        hourly_vph *= HOUR_S / interval_s[:, None]
    if (interval_s == DAY_S).any():
        rows.notes.append("Counts for whole days give no typical day; --column time=NAME names the times.")
    sites = [
        SiteCounts(
            id=rows.site_ids[site],
            lat=_optional(position[site, 0]),
            lon=_optional(position[site, 1]),
            vehicles=round(totals[site]),
            hourly_vph=tuple(map(_optional, hourly_vph[site].tolist())),
            interval_min=float(interval_s[site] / 60),
        )
        for site in sorted(np.flatnonzero(np.bincount(readings.site)), key=lambda site: rows.site_ids[site])
    ]
    columns = {
        role: found for role in Role if (found := parts if role is Role.PART else roles.columns.get(role))
    }
    used = {name for found in columns.values() for name in found}
    reading = Reading(
        separator=SEPARATORS[table.separator],
        header_row=table.header_row,
        wide=bool(roles.intervals),
        rows=len(table.cells),
        columns=columns,
        unused_columns=[name for name in table.cells.columns if name not in used],
        skipped=rows.skipped,
        notes=rows.notes,
        sheet=table.sheet,
    )
    counts = CountFile(sites, *_period(readings), reading)
    progress(1)
    return counts


def _period(readings: Readings) -> tuple[datetime, datetime]:
    """Return the start times of the first and the last interval that has a count."""
    ends = []
    for time_s, offset_s, sign in ((readings.time_s, readings.offset_s, s) for s in (1, -1)):
        near = sign * time_s <= (sign * time_s).min() + np.ptp(offset_s)
        times_s = (time_s[near, None] + offset_s)[~np.isnan(readings.vehicles[near])]
        ends.append(to_datetime(sign * (sign * times_s).min()))
    return ends[0], ends[1]


def _mean_positions(rows: Rows, options: CountOptions) -> Floats:
    """Return each site's mean position, [sites, 2]. Each distinct position counts once."""
    means = site_places(rows.site, rows.positions, rows.kept).groupby("site").mean().round(8)
    if options.position:
        if (unplaced := means["lat"].isna()).sum() != 1:
            raise InputError(f"--position places one site, but {unplaced.sum()} sites have no position")
        means.loc[unplaced] = options.position
    return means.reindex(range(len(rows.site_ids))).to_numpy(float)


def _optional(value: float) -> float | None:
    return None if isnan(value) else float(value)
