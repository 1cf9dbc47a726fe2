"""A GeoJSON file as a table: a row for each feature, with its properties and its geometry as text."""

import json
from typing import Any

import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.columns import plain
from cgrdqn.inputs.tables.table import Table

GEOMETRY = "(geometry)"
MAX_CELLS = 5_000_000


def parse_features(text: str) -> tuple[Table, str | None]:
    """Return the table, and the coordinate system if the file names one."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError("it is not GeoJSON: a value is too long or too deeply nested") from None
    document = _object(document)
    features = [document] if document.get("type") == "Feature" else document.get("features")
    if not isinstance(features, list) or not features:
        raise InputError('it has no "features"; expected a GeoJSON FeatureCollection of points')
    rows = [_row(feature, number) for number, feature in enumerate(features, 1)]
    if len(rows) * len({name for row in rows for name in row}) > MAX_CELLS:
        raise InputError(f"its features and their properties make over {MAX_CELLS:,} values, the limit")
    cells = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), dtype=object).fillna("")
    typed = not any(
        isinstance(value, str) and value.replace(",", "").replace(".", "").isdigit() and not value.isdigit()
        for feature in features
        for value in _object(feature.get("properties")).values()
    )
    crs = _object(_object(document.get("crs")).get("properties"))
    name = crs.get("name") or (f"EPSG:{crs['code']}" if "code" in crs else None)
    return Table(cells, ",", 0, typed_numbers=typed), None if name is None else str(name)


def _row(feature: object, number: int) -> dict[str, str]:
    if not isinstance(feature, dict) or not isinstance(feature.get("geometry", 0), dict | None):
        raise InputError(f'feature {number}: expected an object with a "geometry"')
    row = {name: _text(value) for name, value in _object(feature.get("properties")).items()}
    if "id" in feature and "id" not in map(plain, row):
        row["id"] = _text(feature["id"])
    shape = feature["geometry"] or {}
    kept = {key: shape[key] for key in ("type", "coordinates", "geometries") if key in shape}
    return row | {GEOMETRY: json.dumps(kept) if shape and kept.get("coordinates") != [] else ""}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
