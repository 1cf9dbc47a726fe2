"""Which site each row of a count file belongs to, and where each site is."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.counts import names
from cgrdqn.inputs.counts.column_roles import ColumnRoles
from cgrdqn.inputs.counts.options import CountOptions, Role
from cgrdqn.inputs.tables.cells import distinct, label, quoted
from cgrdqn.inputs.tables.codes import Mask, examples, pair
from cgrdqn.inputs.tables.columns import first_named, is_named
from cgrdqn.inputs.tables.longitudes import wrapped
from cgrdqn.inputs.tables.positions import Positions
from cgrdqn.model.arrays import Floats, Ints

LONE_SITE_ID = "site"
MAX_PLACES_OF_ONE_ID = 1_000

_WIDEST_SITE_DEG = 0.01  # Of latitude: about a kilometre.
_LONGEST_LINK_DEG = 0.045  # Over the years, a count point moves along its stretch of road.
_SIDE = r"(?:[ns][ew]?|[ew]|(?:north|south)(?:[ -]?(?:east|west))?|east|west)"
_APPROACH = re.compile(rf"(?i)(.+?)[ ,(-]+{_SIDE}(?: of (.+)|b\)?| ?bound\)?| (?:approach|leg)\)?)")


def find_sites(
    cells: pd.DataFrame, roles: ColumnRoles, positions: Positions, options: CountOptions, notes: list[str]
) -> tuple[Ints, pd.Series]:
    """Return each row's site, and the sites' ids."""
    if column := roles.column(Role.SITE):
        site, ids = _named_sites(cells[column], notes)
        places = _places(site, positions, np.ones(len(site), bool))
        by_site = places.groupby("site")[["lat", "lon"]]
        extent_deg = (by_site.max() - by_site.min()).max(axis=1)
        is_wide = extent_deg > _WIDEST_SITE_DEG
        if not is_wide.any():
            return site, ids
        if Role.SITE in options.columns or not is_named(column, names.ROAD):
            # A name may recur across a town, but a code such as 007 or A12 is given to one site.
            is_code = ids.str.fullmatch(r"\S*\d\S*") & (not is_named(column, names.PLACE_NAME))
            if (doubtful := is_code & (extent_deg > _LONGEST_LINK_DEG)).any():
                notes.append(f"Positions many kilometres apart are averaged at {quoted(*ids[doubtful])}.")
            is_shared = is_wide & ~is_code & (ids != "")
            return _split(site, ids, positions, places[places["site"].map(is_shared)], notes)
        notes.append(f"Each position is a site, as the roads in {quoted(column)} are counted far apart.")
    if np.isnan(positions.lat_lon).all():
        return np.zeros(len(cells), np.int64), pd.Series([LONE_SITE_ID])
    lat, lon = positions.lat_lon.T
    codes, spots = pd.factorize(lat + 1j * lon, use_na_sentinel=False)
    return codes[positions.place], pd.Series(["" if np.isnan(at) else f"{at.real},{at.imag}" for at in spots])


def site_names(cells: pd.DataFrame, site: Ints, unused: list[str]) -> dict[int, str | None]:
    """Return each site's name, if an unused column holds names: the one its rows agree on, or its roads'."""
    if not (column := first_named(names.SITE_NAMES, unused)):
        return {}
    name, texts = distinct(cells[column])
    pairs = pd.DataFrame({"site": site, "name": name}).drop_duplicates()
    pairs = pairs[texts.str.contains(r"[^\W\d_]").to_numpy(bool)[pairs["name"]]]
    given, written = defaultdict[int, list[str]](list), texts.tolist()
    for number, code in pairs.to_numpy().tolist():
        given[number].append(written[code])
    return {number: label(each[0] if len(each) == 1 else _roads(each)) for number, each in given.items()}


def _roads(approaches: list[str]) -> str:
    """Return "A / B" for approaches such as "A N of B" and "B EB". Empty if any is something else."""
    roads: dict[str, str] = {}
    for approach in approaches:
        if not (found := _APPROACH.fullmatch(label(approach.replace("_", " ")) or "")):
            return ""
        for road in filter(None, found.groups()):
            roads.setdefault(road.casefold(), road)
    return " / ".join(roads.values())


def mean_positions(
    site: Ints, sites: int, positions: Positions, among: Mask, options: CountOptions
) -> Floats:
    """Return each site's mean position, [sites, 2]. Each distinct position counts once."""
    means = _places(site, positions, among)[["site", "lat", "lon"]].drop_duplicates().groupby("site").mean()
    means = means.assign(lon=wrapped(means["lon"].to_numpy())).round(8)
    if options.position:
        if (unplaced := means["lat"].isna()).sum() != 1:
            raise InputError(f"--position places one site, but {unplaced.sum()} sites have no position")
        means.loc[unplaced] = options.position
    return means.reindex(range(sites)).to_numpy(float)


def _places(site: Ints, positions: Positions, among: Mask) -> pd.DataFrame:
    """Return a row for each site and place. A site's longitudes are on one side of the antimeridian."""
    site, place = site[among], positions.place[among]
    used = np.flatnonzero(rows := np.bincount(codes := pair(site, place)))
    row = examples(codes)[used]
    lat, lon = positions.lat_lon[place[row]].T
    lon = wrapped(lon, pd.Series(lon).groupby(site[row]).transform("max").to_numpy())
    return pd.DataFrame({"site": site[row], "place": place[row], "rows": rows[used], "lat": lat, "lon": lon})


def _split(
    site: Ints, ids: pd.Series, positions: Positions, places: pd.DataFrame, notes: list[str]
) -> tuple[Ints, pd.Series]:
    """Make a site of each far-off group of an id's places. The one with the most rows keeps the id."""
    site_ids, spots = ids.tolist(), len(positions.lat_lon)
    moved, shared = dict[int, int](), dict[str, None]()
    ordered = places.dropna().sort_values(["rows", "lat", "lon"], ascending=[False, True, True])
    for _, group in ordered.groupby("site"):
        old, left = int(group["site"].iloc[0]), group[["lat", "lon", "place"]].to_numpy()
        for number in range(MAX_PLACES_OF_ONE_ID):
            lat, lon, _ = left[0]
            near = (
                np.hypot(left[:, 0] - lat, (left[:, 1] - lon) * np.cos(np.radians(lat))) <= _WIDEST_SITE_DEG
            )
            if number:
                moved |= {old * spots + int(place): len(site_ids) for place in left[near, 2]}
                site_ids.append(f"{ids[old]} ({lat:.4f},{wrapped(lon):.4f})")
                shared[ids[old]] = None
            if not len(left := left[~near]):
                break
        else:
            raise InputError(
                f"site {quoted(ids[old])} is at over {MAX_PLACES_OF_ONE_ID:,} places far apart; "
                "name the sites' column with --column site=NAME"
            )
    if shared:
        notes.append(
            f"Places over a kilometre apart are different sites, though they share {quoted(*shared)}."
        )
    new = pd.Series(site * spots + positions.place).map(moved).to_numpy(float)
    return np.where(np.isnan(new), site, new).astype(np.int64), pd.Series(site_ids, dtype=object)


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
