"""Each site's total, and its flow by the hour of the day."""

from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.counts.rows import Rows
from cgrdqn.inputs.counts.typical_day import Readings, typical_days, without_weekends
from cgrdqn.inputs.tables.cells import distinct, quoted
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S
from cgrdqn.model.arrays import Floats

MAX_VPH = 40_000
"""About eighteen motorway lanes at capacity."""

_MAX_FAULTY_SHARE = 0.05
_ONE_SURVEY_DAYS = 120
_HEADING = r"(?i)^(?:([nsew])(?:b|(?:orth|outh|ast|est)(?: ?bound)?)?|(in|out)(?:bound)?)$"


def site_flows(
    rows: Rows, roles: ColumnRoles, readings: Readings, interval_s: Floats, weekdays: bool
) -> tuple[Floats, Floats]:
    """Return the totals, [sites], and vehicles an hour, [sites, 24]. A daily count is spread evenly."""
    sites = len(rows.site_ids)
    readings = counted_readings(rows, roles, readings)
    by_row = sum((np.fmax(column, 0) for column in readings.vehicles.T), np.zeros(len(readings.site)))
    totals = np.bincount(readings.site, by_row, sites).astype(float)

    site, own_s = readings.site, readings.interval_s
    if (is_mixed := np.bincount(site, own_s != interval_s[site], sites) > 0).any():
        # Counts of unlike lengths are averaged as flows, hour by hour.
        mixed = is_mixed[site]
        readings = replace(
            readings,
            time_s=np.where(mixed, readings.time_s // HOUR_S * HOUR_S, readings.time_s),
            vehicles=readings.vehicles * np.where(mixed, HOUR_S / own_s, 1)[:, None],
        )
        interval_s = np.where(is_mixed, HOUR_S, interval_s)
        changing = (rows.site_ids[each] for each in np.flatnonzero(is_mixed))
        rows.notes.append(f"The length of a count varies at {quoted(*changing, most=6)}.")
    hourly_vph = typical_days(_directions_together(rows, roles, readings), interval_s)
    is_dated = Role.YEAR not in roles.columns or Role.DAY in roles.columns  # A month's mean has no weekday.
    if weekdays and is_dated:
        working = typical_days(_directions_together(rows, roles, without_weekends(readings)), interval_s)
        hourly_vph = np.where(np.isnan(working), hourly_vph, working)
    hourly_vph *= HOUR_S / interval_s[:, None]
    if (peak_vph := np.nan_to_num(hourly_vph).max(axis=1)).max() > MAX_VPH:
        _refuse(f"site {quoted(rows.site_ids[peak_vph.argmax()])}", peak_vph.max())
    return totals, hourly_vph


def counted_readings(rows: Rows, roles: ColumnRoles, readings: Readings) -> Readings:
    """Return the readings as the vehicles in each interval, without any that cannot be true."""
    if roles.counts_are(names.RUNNING_TOTAL):
        raise InputError(
            f"{quoted(*roles.columns[Role.COUNT])} is named as a running total; "
            "give each interval's own count, in a column of another name"
        )
    if roles.counts_are(names.HOURLY_RATE):
        readings = replace(readings, vehicles=readings.vehicles * (readings.interval_s / HOUR_S)[:, None])
        rows.notes.append("The counts are read as vehicles an hour, as their column's name says.")
    return _possible(rows, readings)


def _possible(rows: Rows, readings: Readings) -> Readings:
    """Leave out the odd count that no road can carry, such as 99999. Raise InputError if there are many."""
    over = readings.vehicles > (MAX_VPH * readings.interval_s / HOUR_S)[:, None]
    if not over.any():
        return readings
    first, column = np.argwhere(over)[0]
    row, counted = rows.cells.index[readings.row[first]], ~np.isnan(readings.vehicles)
    faulty, all_counts = (np.bincount(readings.site, each.sum(axis=1)) for each in (over, counted))
    if faulty.sum() > _MAX_FAULTY_SHARE * all_counts.sum() or (2 * faulty > all_counts).any():
        _refuse(f"row {row}", readings.vehicles[first, column] * HOUR_S / readings.interval_s[first])
    rows.notes.append(f"Counts that no road can carry are left out: {over.sum():,}, from row {row}.")
    return replace(readings, vehicles=np.where(over, np.nan, readings.vehicles))


def _refuse(where: str, flow_vph: float) -> NoReturn:
    raise InputError(
        f"{where} gives {flow_vph:,.0f} vehicles an hour, and no road carries over {MAX_VPH:,}; check the "
        "columns with --column count=NAME or --column site=NAME, and a count's length with --interval-min"
    )


def _directions_together(rows: Rows, roles: ColumnRoles, readings: Readings) -> Readings:
    """Move directions that one survey counted in turn to the same days, so that they add up."""
    for name in roles.columns.get(Role.PART, []):
        label, labels = distinct(rows.cells[name])
        headings = labels.str.extract(_HEADING).fillna("").sum(axis=1).str.lower()
        if Role.VEHICLE in roles.columns or (headings == "").all():
            continue
        heading, known = pd.factorize(headings)
        shape = len(rows.site_ids), len(known)
        arm = readings.site * len(known) + heading[label[readings.row]]
        first, last = np.full(shape, np.inf), np.full(shape, -np.inf)
        days = (readings.time_s // DAY_S).astype(float)
        np.minimum.at(first.ravel(), arm, days)
        np.maximum.at(last.ravel(), arm, days)
        first[:, known == ""] = np.inf
        earliest = np.arange(len(first))[:, None], first.argmin(axis=1, keepdims=True)
        in_turn = (
            np.isfinite(first) & (first > last[earliest]) & (first <= first[earliest] + _ONE_SURVEY_DAYS)
        )
        if in_turn.any():
            later_days = np.subtract(first, first[earliest], out=np.zeros(shape), where=in_turn).astype(
                np.int64
            )
            readings = replace(readings, time_s=readings.time_s - later_days.ravel()[arm] * DAY_S)
    return readings
