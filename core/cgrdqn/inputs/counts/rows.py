"""A count file's rows as numbers, and the record of those that cannot be used."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import POSITION_ROLES, ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.counts.times import Times, parse_times
from cgrdqn.inputs.tables.cells import distinct, quoted, unpacked
from cgrdqn.inputs.tables.codes import Mask, examples, pair
from cgrdqn.inputs.tables.columns import is_named
from cgrdqn.inputs.tables.numbers import parse_numbers, usual_mark
from cgrdqn.inputs.tables.options import DecimalMark
from cgrdqn.inputs.tables.positions import CRS_HINT, Positions, parse_positions
from cgrdqn.inputs.tables.table import Table
from cgrdqn.model.arrays import Floats, Ints

MAX_COUNTS = 30_000_000
MAX_VEHICLES = 10_000_000
LONE_SITE_ID = "site"

_WIDEST_SITE_DEG = 0.01  # About a kilometre.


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
    site, site_ids = _sites(cells, roles, positions, options, notes)
    times = parse_times(cells, roles, options)
    rows = Rows(cells, site_ids.tolist(), site, positions, times, _vehicles(table, roles, options), notes)

    total = site_ids.str.fullmatch(names.TOTAL_LABEL, case=False).to_numpy(bool)
    rows.skip(total[site], "a total of other rows")
    rows.skip(np.isnan(times.row_s), "no readable date and time")
    rows.skip((site_ids == "").to_numpy()[site], "no site")
    missing = np.isnan(rows.vehicles)
    rows.skip(np.asarray(missing.all(axis=1)), f"no count from 0 to {MAX_VEHICLES:,}")
    if gaps := np.count_nonzero(missing) - np.count_nonzero(missing[~rows.kept]):
        notes.append(f"Cells without a readable count are left out: {gaps:,}.")
    return rows


def site_places(site: Ints, positions: Positions, among: Mask) -> pd.DataFrame:
    """Return each site's distinct positions, in the columns `site`, `lat` and `lon`."""
    site, place = site[among], positions.place[among]
    row = examples(codes := pair(site, place))[np.flatnonzero(np.bincount(codes))]
    lat, lon = positions.lat_lon[place[row]].T
    return pd.DataFrame({"site": site[row], "lat": lat, "lon": lon}).drop_duplicates()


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


def _sites(
    cells: pd.DataFrame, roles: ColumnRoles, positions: Positions, options: CountOptions, notes: list[str]
) -> tuple[Ints, pd.Series]:
    if column := roles.column(Role.SITE):
        site, ids = _named_sites(cells[column], notes)
        if Role.SITE in options.columns or not is_named(column, names.ROAD):
            return site, ids
        places = site_places(site, positions, np.ones(len(site), bool)).groupby("site")
        if not (places.max() - places.min() > _WIDEST_SITE_DEG).any(axis=None):
            return site, ids
        notes.append(f"Each position is a site, as the roads in {quoted(column)} are counted far apart.")
    if np.isnan(positions.lat_lon).all():
        return np.zeros(len(cells), np.int64), pd.Series([LONE_SITE_ID])
    lat, lon = positions.lat_lon.T
    codes, spots = pd.factorize(lat + 1j * lon, use_na_sentinel=False)
    return codes[positions.place], pd.Series(["" if np.isnan(at) else f"{at.real},{at.imag}" for at in spots])


def _named_sites(cells: pd.Series, notes: list[str]) -> tuple[Ints, pd.Series]:
    site, ids = distinct(cells)
    # Unicode has several ways to write what looks the same. The first one met stands for them all.
    same, forms = distinct(ids.str.normalize("NFKC"))
    if len(forms) < len(ids):
        site, ids = same[site], ids[~forms[same].duplicated().to_numpy()].reset_index(drop=True)
    loose = ids.str.casefold().str.rstrip(".")
    if (again := loose.duplicated()).any():
        notes.append(
            f"Ids so alike are still different sites: {quoted(*ids[loose == loose[again].iloc[0]])}."
        )
    return site, ids


def _vehicles(table: Table, roles: ColumnRoles, options: CountOptions) -> Floats:
    counts = table.cells[roles.columns[Role.COUNT]]
    if counts.size > MAX_COUNTS:
        raise InputError(f"it has {counts.size:,} counts and the limit is {MAX_COUNTS:,}; keep fewer days")
    degrees = unpacked(table.cells.head(20))[lat] if (lat := roles.column(Role.LAT)) else ()
    others = usual_mark(table.separator, degrees)
    decimal = DecimalMark.POINT if table.typed_numbers else options.decimal
    return parse_numbers(counts, decimal, others, within=(0, MAX_VEHICLES))
