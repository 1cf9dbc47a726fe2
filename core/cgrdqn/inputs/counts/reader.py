"""Reads a file of traffic counts into sites, each with its total and its typical day."""

from dataclasses import dataclass
from datetime import datetime
from math import isnan
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from cgrdqn.errors import naming
from cgrdqn.inputs.counts.flows import site_flows
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.parsing import Progress, load_table, parse_counts
from cgrdqn.inputs.counts.sites import site_names
from cgrdqn.inputs.counts.typical_day import Readings
from cgrdqn.inputs.tables.table import SEPARATORS
from cgrdqn.inputs.tables.times import DAY_S, to_datetime
from cgrdqn.inputs.tables.zones import zone_named


@dataclass(frozen=True)
class SiteCounts:
    id: str
    lat: float | None
    lon: float | None
    vehicles: int
    hourly_vph: tuple[float | None, ...]
    """The typical day by local hour: 24 values, None where the file never covers that hour."""
    interval_min: float
    mean_vph: float
    """The mean of the typical day's known hours, or of the site's own daily counts."""
    name: str | None = None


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
    progress: Progress | None = None,
) -> CountFile:
    """Return a file's counts. Raise InputError, naming the file, if it is unreadable or ambiguous.

    `progress` is called with the share of the work done, up to 1.
    """
    if options.timezone:
        zone_named(options.timezone)
    with naming(path):
        return _read(path, options, progress or (lambda share: None))


def _read(path: Path, options: CountOptions, progress: Progress) -> CountFile:
    table = load_table(path, options, progress)
    parsed = parse_counts(table, options, progress)
    roles, rows, readings = parsed.roles, parsed.rows, parsed.readings
    position, interval_s = parsed.position, parsed.interval_s
    totals, hourly_vph = site_flows(rows, roles, readings, interval_s, options.weekdays)
    if (timeless := (interval_s >= DAY_S) | (not rows.times.has_clock)).any():
        rows.notes.append(
            "Counts for whole days give a mean flow but no typical day; --column time=NAME names the times."
        )
    columns = {
        role: found
        for role in Role
        if (found := parsed.parts if role is Role.PART else roles.columns.get(role))
    }
    used = {name for found in columns.values() for name in found}
    unused = [name for name in table.cells.columns if name not in used]
    names = site_names(rows.cells, rows.site, unused)
    sites = [
        SiteCounts(
            id=rows.site_ids[site],
            lat=_optional(position[site, 0]),
            lon=_optional(position[site, 1]),
            vehicles=round(totals[site]),
            hourly_vph=(None,) * 24 if timeless[site] else tuple(map(_optional, hourly_vph[site].tolist())),
            interval_min=float(interval_s[site] / 60),
            mean_vph=fmean(hourly_vph[site][~np.isnan(hourly_vph[site])]),
            name=names.get(int(site)),
        )
        for site in sorted(np.flatnonzero(np.bincount(readings.site)), key=lambda site: rows.site_ids[site])
    ]
    reading = Reading(
        separator=SEPARATORS[table.separator],
        header_row=table.header_row,
        wide=bool(roles.intervals),
        rows=len(table.cells),
        columns=columns,
        unused_columns=unused,
        skipped=rows.skipped,
        notes=rows.notes,
        sheet=table.sheet,
    )
    start, end = _period(readings)
    if Role.YEAR in columns and Role.DAY not in columns and interval_s.max() == DAY_S and not options.date:
        # A daily mean stands for every day of its month or year.
        end = pd.Period(end, "M" if Role.MONTH in columns else "Y").end_time.normalize().to_pydatetime()
    counts = CountFile(sites, start, end, reading)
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


def _optional(value: float) -> float | None:
    return None if isnan(value) else float(value)
