"""The counts in use, each at the local time when its interval starts."""

import numpy as np

from cgrdqn.inputs.counts.options import CountOptions
from cgrdqn.inputs.counts.rows import Rows
from cgrdqn.inputs.counts.typical_day import Readings, infer_intervals_s
from cgrdqn.inputs.counts.zones import site_zones, to_local
from cgrdqn.inputs.tables.times import DAY_S
from cgrdqn.model.arrays import Floats, Ints


def local_readings(
    rows: Rows, stream: Ints, wide: bool, position: Floats, options: CountOptions
) -> tuple[Readings, Floats]:
    """Return the readings, and each site's interval in seconds. `position` is [sites, 2]."""
    times, sites = rows.times, len(rows.site_ids)
    kept = slice(None) if rows.kept.all() else rows.kept
    site, stream, vehicles = rows.site[kept], stream[kept], rows.vehicles
    if not rows.kept.all():
        vehicles = vehicles.T.compress(rows.kept, axis=1).T  # This keeps each column in one piece.
    time_s, offset_s = times.row_s[kept].astype(np.int64), times.column_s.astype(np.int64)
    utc_offset_s = times.utc_offset_s
    if utc_offset_s is not None:
        utc_offset_s = np.broadcast_to(utc_offset_s, rows.vehicles.shape)[kept]

    if options.interval_min:
        interval_s = np.full(sites, 60.0 * options.interval_min)
    elif wide:  # The header has every interval, even where a site's cells are empty.
        interval_s = infer_intervals_s(np.zeros_like(offset_s), offset_s, 1).repeat(sites)
    else:
        interval_s = infer_intervals_s(site, time_s, sites)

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
            utc_offset_s = None if utc_offset_s is None else utc_offset_s[row, column]
        offset_s = np.zeros(1, np.int64)

    if times.marks_end:
        rows.notes.append("Each time is read as the end of its interval.")
        # Rounding down takes ends written as 07:14, 07:14:59 and 07:15 all to 07:00.
        if len(offset_s) > 1:
            offset_s = offset_s - 1 - (offset_s - 1) % int(interval_s[0])
        else:
            time_s = time_s - 1 - (time_s - 1) % interval_s.astype(np.int64)[site]
    if utc_offset_s is not None:
        marked = np.isfinite(utc_offset_s)
        if zones := site_zones(position, options.timezone, all_utc=not utc_offset_s[marked].any()):
            utc_s = time_s - np.nan_to_num(utc_offset_s).astype(np.int64)
            time_s = np.where(marked, to_local(utc_s, site, zones), time_s)
            if not (wide or options.interval_min or (time_s % DAY_S).any()):
                interval_s = np.full(sites, float(DAY_S))  # They were local midnights.
            names = ", ".join(sorted({zone.key for zone in zones}))
            rows.notes.append(f"Times marked with a zone are turned into local time: {names}.")
        else:
            rows.notes.append("Times are taken as local, as written; --timezone names another zone.")
    return Readings(site, stream, time_s, offset_s, vehicles), interval_s
