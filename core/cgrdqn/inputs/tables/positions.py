"""Reads positions from one column or two, in degrees or in a stated coordinate system."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables import geometry
from cgrdqn.inputs.tables.cells import distinct, quoted, sample
from cgrdqn.inputs.tables.codes import Mask, examples, pair
from cgrdqn.inputs.tables.columns import best_named, is_named, only
from cgrdqn.inputs.tables.longitudes import wrapped
from cgrdqn.model.arrays import Floats, Ints

ROLES = ("lat", "lon", "latlon", "lonlat")
"""The last two hold both numbers in one column, in that order."""
CRS_HINT = "for projected coordinates, name their system with --crs, such as --crs EPSG:27700"

_LAT = "(lat|latitude|latitud|latitudine|breite|breitengrad|breedtegraad)"
_LON = "(lon|lng|longitude|longitud|longitudine|langengrad|laengengrad|lengtegraad)"
_AXIS = "(coord|coordinate|coordinaat|coordenada|koord|koordinate|utm|point|geo|wgs ?84|gps|pos|lv95|rd)"
_DEGREES = {
    "lat": (_LAT, rf"(.* )?{_LAT}( .*)?"),
    "lon": (f"{_LON}|long", rf"(.* )?{_LON}( .*)?|(wgs ?84|gps|site|station) long|(lange|long) wgs ?84"),
}
_GRID = {
    "lat": (rf"y|northing|hochwert|{_AXIS} ?[yn]|[yn] ?{_AXIS}",),
    "lon": (rf"x|easting|rechtswert|{_AXIS} ?[xe]|[xe] ?{_AXIS}",),
}
_SHAPES = "(the |wkt ?)?geom(etry)?|wkt|coordinates|coords|position|lat ?(lon|lng|long)|geo point( 2d)?"
ANY_NAME = "|".join((*_DEGREES["lat"], *_DEGREES["lon"], _SHAPES))

_PAIR = re.compile(r"[(\[]? ?([-+]?\d+\.\d+°? ?[NS]?)(?: ?[,;] ?| )([-+]?\d+\.\d+°? ?[EW]?) ?[)\]]?")
_SEXAGESIMAL = re.compile(
    r"""([-+]?)(\d{1,12}(?:\.\d+)?(?:E[-+]?\d\d?)?)(?: ?°(?: ?(\d\d?(?:\.\d+)?)['\u2032\u2019]"""
    r"""(?: ?(\d\d?(?:\.\d+)?)(?:["\u201d]|['\u2032]{2}))?)?)?"""
)


@dataclass(frozen=True)
class Positions:
    place: Ints
    """[rows]: an index into the two arrays below."""
    lat_lon: Floats
    """[places, 2], NaN where unknown."""
    faulty: Mask
    """[places]: the text is not a valid position. Empty cells and 0,0 are only unknown."""


def find_position_columns(cells: pd.DataFrame, given: Mapping[str, str], crs: str | None) -> dict[str, str]:
    """Return the position columns by role. `cells` has only the columns that have no other role."""
    if one := {role: given[role] for role in ROLES[2:] if role in given}:
        return dict([one.popitem()])
    spread = sample(cells)
    joined = {name: role for name in spread.columns if (role := _joined_role(name, spread[name]))}
    free = [name for name in cells.columns if name not in joined]

    def axes(names: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
        return {r: name for r in names if (name := given.get(r) or best_named(r, names[r], free))}

    if crs and len(grid := axes(_GRID)) == 2:
        return grid
    if len(degrees := axes(_DEGREES)) == 2:
        return degrees
    # A column of points is preferred to one of lines or polygons, whose middles it usually holds.
    points = [n for n in joined if not spread[n].str.contains("line|polygon", case=False).any()]
    if candidates := points or list(joined):
        name = only(joined[candidates[0]], candidates)
        return {joined[name]: name}
    grid = axes(_GRID)
    # Small round numbers under x and y are likelier metres on a plan than degrees.
    if len(grid) == 2 and all(spread[name].str.contains(r"\d{4}|[.,]\d{3}").any() for name in grid.values()):
        return grid
    return degrees


def parse_positions(cells: pd.DataFrame, columns: Mapping[str, str], crs: str | None) -> Positions:
    if "lat" in columns and "lon" in columns:
        (lat, lat_texts), (lon, lon_texts) = distinct(cells[columns["lat"]]), distinct(cells[columns["lon"]])
        place = pair(lat, lon)
        lat, lon = lat[row := examples(place)], lon[row]
        north = np.array([_degrees(text, "NS") for text in lat_texts])[lat]
        east = np.array([_degrees(text, "EW") for text in lon_texts])[lon]
        written = (lat_texts != "").to_numpy()[lat] | (lon_texts != "").to_numpy()[lon]
    elif role := next((role for role in ROLES[2:] if role in columns), None):
        place, texts = distinct(cells[columns[role]])
        east, north = np.array([_point(text, role) for text in texts]).T
        written = (texts != "").to_numpy()
        if not crs and (srid := re.match(r"(?i)srid=(\d+);", texts.max())):
            crs = f"EPSG:{srid[1]}"
    else:
        return Positions(np.zeros(len(cells), np.int64), np.full((1, 2), nan), np.zeros(1, bool))
    written = written & ~((north == 0) & (east == 0))
    lat_lon = np.column_stack([north, east])
    lat_lon[~written] = nan
    if crs:
        lat_lon = _to_degrees(lat_lon, crs)
    known = (np.abs(lat_lon) <= (90, 180)).all(axis=1)
    lat_lon[~known] = nan
    return Positions(place, lat_lon, written & ~known)


def written_position(text: str) -> tuple[float, float] | None:
    """Return the latitude and longitude in "52.5, 13.4" or "POINT (13.4 52.5)". None for other text."""
    lon, lat = _point(text, "latlon") if text[:1] != "[" else (nan, nan)
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else None


def _joined_role(name: str, cells: pd.Series) -> str | None:
    """Return "latlon" or "lonlat" if each cell of the column holds both coordinates, and otherwise None."""
    texts = [" ".join(cell.split()) for cell in set(cells) if cell.strip()]
    if any(re.fullmatch(f"{geometry.WKT}|{geometry.GEOJSON}", text, re.I) for text in texts):
        return "lonlat"
    pairs = [found for text in texts if (found := _PAIR.fullmatch(text))]
    if not pairs or 2 * len(pairs) < len(texts):
        return None
    if not re.search("[,;]", pairs[0][0]) and not is_named(name, f"{ANY_NAME}|location"):
        return None  # Two numbers with a space between them could be anything.
    if is_named(name, rf".*({_LON}|long) ?{_LAT}.*|(.* )?x ?y"):
        return "lonlat"
    if is_named(name, rf".*{_LAT} ?({_LON}|long).*"):
        return "latlon"
    if any(abs(_degrees(found[1], "NS")) > 90 for found in pairs):
        return "lonlat"
    if pairs[0][0].startswith("[") and not any(abs(_degrees(found[2], "EW")) > 90 for found in pairs):
        raise InputError(  # GeoJSON writes [lon, lat], and web maps [lat, lon].
            f"column {quoted(name)}: {quoted(pairs[0][0])} may have latitude first or longitude first; "
            "give --column latlon=NAME or --column lonlat=NAME"
        )
    return "latlon"


def _point(text: str, role: str) -> geometry.Point:
    if not (found := _PAIR.fullmatch(" ".join(text.split()))):
        return geometry.middle(text)
    north, east = found.groups() if role == "latlon" else found.groups()[::-1]
    return _degrees(east, "EW"), _degrees(north, "NS")


def _degrees(text: str, hemispheres: str) -> float:
    """Return the signed degrees in text such as 52.5, 52,5, 52.5 N or 52°30'N."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).upper().replace("\u2212", "-")
    found = _SEXAGESIMAL.fullmatch(text.replace(",", ".").strip(f"{hemispheres} "))
    if not found:
        return nan
    size = sum(float(part or 0) / 60**place for place, part in enumerate(found.groups()[1:]))
    return -size if found[1] == "-" or hemispheres[1] in (text[0], text[-1]) else size


def _to_degrees(north_east: Floats, name: str) -> Floats:
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        crs = CRS(name)
        lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*north_east.T[::-1].tolist())
    except ProjError:
        raise InputError(f"{quoted(name)} is not a known coordinate system; give --crs EPSG:NUMBER") from None
    lat_lon = np.column_stack([lat, lon]).round(8)
    given = np.isfinite(north_east).all(axis=1)
    if crs.is_projected and given.any() and (np.abs(north_east[given]) <= 180).all():
        return north_east  # They are degrees already: --crs was meant for another file.
    if given.any() and (area := crs.area_of_use):
        east = area.east + 360 * (area.east < area.west)
        with np.errstate(invalid="ignore"):  # A position that cannot be converted is infinite.
            lon = np.nan_to_num(wrapped(lat_lon[given, 1], (area.west + east) / 2), nan=np.inf)
        middle_lat, middle_lon = np.median(lat_lon[given, 0]), np.median(lon)
        slack = 5  # A country often keeps one zone's system beyond the zone.
        across = area.west - slack <= middle_lon <= east + slack
        if not (across and area.south - slack <= middle_lat <= area.north + slack):
            raise InputError(f"the positions lie outside the area of {quoted(name)}; check --crs")
    return lat_lon
