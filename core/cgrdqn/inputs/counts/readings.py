"""The counts in use, each at the local time when its interval starts."""

import numpy as np

from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.intervals import (
    infer_intervals_s,
    own_intervals_s,
    refuse_one_time_a_day,
    stated_interval_s,
)
from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.inputs.counts.passages import BIN_S, binned, is_per_vehicle
from cgrdqn.inputs.counts.rows import Rows
from cgrdqn.inputs.counts.typical_day import Readings
from cgrdqn.inputs.counts.zones import site_zones, to_local
from cgrdqn.inputs.tables.times import DAY_S
from cgrdqn.model.arrays import Floats, Ints


def local_readings(
    rows: Rows, stream: Ints, roles: ColumnRoles, position: Floats, options: CountOptions
) -> tuple[Readings, Floats]:
    """Return the readings, and each site's interval in seconds. `position` is [sites, 2]."""
    times, sites, wide = rows.times, len(rows.site_ids), bool(roles.intervals)
    kept = slice(None) if rows.kept.all() else rows.kept
    site, stream, vehicles = rows.site[kept], stream[kept], rows.vehicles
    source = np.flatnonzero(rows.kept)
    if not rows.kept.all():
        vehicles = vehicles.T.compress(rows.kept, axis=1).T  # This keeps each column in one piece.
    time_s, offset_s = times.row_s[kept].astype(np.int64), times.column_s.astype(np.int64)
    utc_offset_s = times.utc_offset_s
    if utc_offset_s is not None:
        utc_offset_s = np.broadcast_to(utc_offset_s, rows.vehicles.shape)[kept]

    per_vehicle = is_per_vehicle(rows, roles)
    stated_s = BIN_S if per_vehicle else stated_interval_s(rows, roles, options)
    if stated_s:
        interval_s = np.full(sites, float(stated_s))
    elif wide:  # The header has every interval, even where a site's cells are empty.
        interval_s = infer_intervals_s(np.zeros_like(offset_s), offset_s, 1).repeat(sites)
    else:
        interval_s = infer_intervals_s(site, time_s, sites)
    own_s = interval_s[site] if stated_s or wide else own_intervals_s(stream, time_s, interval_s[site])

    # Reshape to one column, except for a wide table whose columns each have one fixed clock time.
    if not wide or utc_offset_s is not None or np.ptp(offset_s) >= DAY_S or offset_s.max() > DAY_S:
        missing = np.isnan(vehicles)
        if not wide and not missing.any():
            vehicles = vehicles.sum(axis=1, keepdims=True)
            utc_offset_s = None if utc_offset_s is None else utc_offset_s[:, 0]
        else:
            row, column = np.nonzero(~missing)
            stream = stream[row] if wide else stream[row] * len(offset_s) + column
            site, time_s, vehicles = site[row], time_s[row] + offset_s[column], vehicles[row, column, None]
            source, own_s = source[row], own_s[row]
            utc_offset_s = None if utc_offset_s is None else utc_offset_s[row, column]
        offset_s = np.zeros(1, np.int64)

    if times.marks_end and not per_vehicle:
        rows.notes.append("Each time is read as the end of its interval.")
        # Rounding down takes ends written as 07:14, 07:14:59 and 07:15 all to 07:00.
        if len(offset_s) > 1:
            offset_s = offset_s - 1 - (offset_s - 1) % int(interval_s[0])
        else:
            time_s = time_s - 1 - (time_s - 1) % own_s.astype(np.int64)
    if utc_offset_s is not None:
        marked = np.isfinite(utc_offset_s)
        if zones := site_zones(position, options.timezone, all_utc=not utc_offset_s[marked].any()):
            utc_s = time_s - np.nan_to_num(utc_offset_s).astype(np.int64)
            time_s = np.where(marked, to_local(utc_s, site, zones), time_s)
            if not (wide or stated_s or (time_s % DAY_S).any()):
                # They were local midnights.
                interval_s, own_s = np.full(sites, float(DAY_S)), np.full(len(site), float(DAY_S))
            names = ", ".join(sorted({zone.key for zone in zones}))
            rows.notes.append(f"Times marked with a zone are turned into local time: {names}.")
        else:
            rows.notes.append("Times are taken as local, as written; --timezone names another zone.")
    if not (wide or stated_s):
        refuse_one_time_a_day(time_s, roles)
    readings = Readings(site, stream, time_s, offset_s, vehicles, own_s, source)
    if per_vehicle:
        rows.notes.append("Each row is read as one vehicle.")
    return binned(readings) if per_vehicle else readings, interval_s
