"""A count file's rows as numbers, and the record of those that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import POSITION_ROLES, ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.sites import find_sites
from cgrdqn.inputs.counts.times import Times, parse_times
from cgrdqn.inputs.tables.cells import distinct, unpacked
from cgrdqn.inputs.tables.codes import Mask
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.numbers import parse_numbers, usual_mark
from cgrdqn.inputs.tables.options import DecimalMark
from cgrdqn.inputs.tables.positions import CRS_HINT, Positions, parse_positions
from cgrdqn.inputs.tables.table import Table
from cgrdqn.inputs.tables.vehicle_kinds import is_off_road
from cgrdqn.model.arrays import Floats, Ints

MAX_COUNTS = 30_000_000
MAX_VEHICLES = 10_000_000
UNMOTORISED = "pedestrians or bicycles"

_MOST_KINDS = 1_000


@dataclass
class Rows:
    """Arrays have an entry for each row of `cells`; `kept` marks those still in use."""

    cells: pd.DataFrame
    site_ids: list[str]
    site: Ints
    positions: Positions
    times: Times
    vehicles: Floats
    """[rows, columns], NaN where missing. The columns are intervals if wide, and otherwise parts."""
    notes: list[str]
    kept: Mask = field(init=False)
    skipped: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.cells), bool)

    @property
    def time_s(self) -> Floats:
        """Each row's time, in UTC if the file gives offsets, to tell apart the hour that clocks repeat."""
        offset_s = self.times.utc_offset_s
        if offset_s is None or offset_s.shape[1] > 1:
            return self.times.row_s
        return self.times.row_s - np.nan_to_num(offset_s[:, 0])

    def skip(self, which: Mask, reason: str) -> None:
        if (newly := which & self.kept).any():
            self.skipped.setdefault(reason, []).extend(self.cells.index[newly].tolist())
            self.kept &= ~newly


def parse_rows(table: Table, roles: ColumnRoles, options: CountOptions) -> Rows:
    cells, notes = table.cells, list(table.notes)
    positions = _positions(cells, roles, options, notes)
    site, site_ids = find_sites(cells, roles, positions, options, notes)
    times = parse_times(table, roles, options)
    rows = Rows(cells, site_ids.tolist(), site, positions, times, _vehicles(table, roles, options), notes)

    total = site_ids.str.fullmatch(names.TOTAL_LABEL, case=False).to_numpy(bool)
    rows.skip(total[site], "a total of other rows")
    rows.skip(np.isnan(times.row_s), "no readable date and time")
    rows.skip((site_ids == "").to_numpy()[site], "no site")
    for name in roles.columns.get(Role.PART, []) + roles.columns.get(Role.VEHICLE, []):
        if is_named(name, names.KIND_PART):
            kind, kinds = distinct(cells[name])
            rows.skip(
                kinds.str.fullmatch(names.UNMOTORISED_LABEL, case=False).to_numpy(bool)[kind], UNMOTORISED
            )
            if len(kinds) <= _MOST_KINDS:
                rows.skip(kinds.map(is_off_road).to_numpy(bool)[kind], "not road traffic")
    missing = np.isnan(rows.vehicles)
    rows.skip(np.asarray(missing.all(axis=1)), f"no count from 0 to {MAX_VEHICLES:,}")
    if gaps := np.count_nonzero(missing) - np.count_nonzero(missing[~rows.kept]):
        notes.append(f"Cells without a readable count are left out: {gaps:,}.")
    return rows


def _positions(cells: pd.DataFrame, roles: ColumnRoles, options: CountOptions, notes: list[str]) -> Positions:
    columns = {str(role): name for role in POSITION_ROLES if (name := roles.column(role))}
    positions = parse_positions(cells, columns, options.crs)
    if columns.keys() in ({Role.LAT}, {Role.LON}):
        notes.append(f"Positions need --column {Role.LON if Role.LAT in columns else Role.LAT}=NAME as well.")
    elif columns and (unknown := np.isnan(positions.lat_lon[:, 0])[positions.place]).any():
        hint = f"; {CRS_HINT}" if unknown.all() and positions.faulty.any() and not options.crs else ""
        notes.append(
            f"Rows whose position is missing, 0,0 or not in degrees: {unknown.sum():,}, "
            f"from row {cells.index[int(unknown.argmax())]}{hint}."
        )
    return positions


def _vehicles(table: Table, roles: ColumnRoles, options: CountOptions) -> Floats:
    if Role.VEHICLE in roles.columns:
        return np.ones((len(table.cells), 1))
    counts = table.cells[roles.columns[Role.COUNT]]
    if counts.size > MAX_COUNTS:
        raise InputError(f"it has {counts.size:,} counts and the limit is {MAX_COUNTS:,}; keep fewer days")
    degrees = unpacked(table.cells.head(20))[lat] if (lat := roles.column(Role.LAT)) else ()
    others = usual_mark(table.separator, degrees)
    decimal = DecimalMark.POINT if table.typed_numbers else options.decimal
    return parse_numbers(counts, decimal, others, within=(0, MAX_VEHICLES))
