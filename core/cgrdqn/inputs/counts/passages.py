"""Files with a row for each passing vehicle, counted into quarter-hours."""

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import Role
from cgrdqn.inputs.counts.rows import MAX_COUNTS, Rows
from cgrdqn.inputs.counts.typical_day import Readings
from cgrdqn.inputs.tables.cells import distinct
from cgrdqn.inputs.tables.codes import pair, repeated
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.times import DAY_S, HOUR_S

BIN_S = 900
_BUSY = 10
"""Beside a quarter-hour with this many vehicles, an empty one means that the counter was off."""


def is_per_vehicle(rows: Rows, roles: ColumnRoles) -> bool:
    """Return whether each row is a vehicle: by a column's role, or as each counts 1 at some odd second."""
    if Role.VEHICLE in roles.columns:
        return True
    ones = rows.vehicles.shape[1] == 1 and (rows.vehicles[rows.kept] == 1).all()
    return bool(ones) and len(np.unique(rows.times.row_s[rows.kept] % 60)) > 2


def skip_repeats(rows: Rows, roles: ColumnRoles) -> None:
    """Skip a numbered vehicle that is listed again. Without numbers, like rows may be two vehicles."""
    if is_named(name := roles.column(Role.VEHICLE) or "", names.VEHICLE_NUMBER):
        moment = np.unique(rows.time_s, return_inverse=True)[1]
        passage = pair(pair(rows.site, distinct(rows.cells[name])[0]), moment)
        rows.skip(repeated(passage, rows.kept), "a repeat of an earlier row's vehicle")


def binned(passages: Readings) -> Readings:
    """Return each site's counts by quarter-hour, with 0 for those in which the road was only empty."""
    keys = np.column_stack([passages.site, passages.time_s // BIN_S])
    bins, first, vehicles = np.unique(keys, axis=0, return_index=True, return_counts=True)
    (site, slot), quiet, per_hour = bins.T, vehicles < _BUSY, HOUR_S // BIN_S
    gap = np.diff(slot) - 1
    goes_on = (np.diff(site) == 0) & (gap < DAY_S // BIN_S) & ((quiet[1:] & quiet[:-1]) | (gap == 0))
    # A quiet recording is taken to start and end on the hour.
    room = np.where(np.diff(site) == 0, gap, per_hour)
    after = np.minimum(quiet * ((-slot - 1) % per_hour), np.append(room, per_hour))
    after[:-1][goes_on] = gap[goes_on]
    before = np.minimum(quiet * (slot % per_hour), np.append(per_hour, np.where(goes_on, 0, room)))
    if (size := before + 1 + after).sum() > MAX_COUNTS:
        raise InputError(f"its vehicles span over the limit of {MAX_COUNTS:,} quarter-hours; keep fewer days")
    owner = np.repeat(np.arange(len(slot)), size)
    shift = np.arange(len(owner)) - (np.cumsum(size) - 1 - after)[owner]
    return Readings(
        site=site[owner],
        stream=site[owner],
        time_s=(slot[owner] + shift) * BIN_S,
        offset_s=passages.offset_s,
        vehicles=np.where(shift == 0, vehicles[owner], 0.0)[:, None],
        interval_s=np.full(len(owner), float(BIN_S)),
        row=passages.row[first][owner],
    )
