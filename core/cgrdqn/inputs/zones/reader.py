"""Reads a file of zones into the volumes to keep out of."""

import json
from collections.abc import Collection as Names
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cgrdqn.errors import InputError, describe_invalid, naming
from cgrdqn.inputs.tables.loading import load
from cgrdqn.inputs.zones import formats
from cgrdqn.model.zones import MAX_ZONES, Zone

MAX_BYTES = 50_000_000
_Volumes = list[tuple[formats.Shape, formats.Limits]]


@dataclass(frozen=True)
class ZoneFile:
    zones: list[Zone]
    notes: list[str]


def read_zones(path: Path, elevation_m: float | None = None, permitted: Names[str] = ()) -> ZoneFile:
    """Return a file's zones, but for unrestricted ones and those whose name or identifier is `permitted`.

    `elevation_m` is the ground's height above the sea, which places limits that are given from there.
    """
    zones, unplaced, unmatched = list[Zone](), 0, set(permitted)
    with naming(path):
        for number, feature in enumerate(_features(load(path, MAX_BYTES)), 1):
            try:
                about, volumes = _parsed(feature)
            except ValidationError as error:
                raise InputError(f"feature {number}: {describe_invalid(error.errors(), 1)}") from None
            names = {about.identifier, about.label}
            unmatched -= names
            if about.restriction == "no_restriction" or not names.isdisjoint(permitted):
                continue
            unplaced += elevation_m is None and any(limits.needs_elevation for _, limits in volumes)
            for zone in _zones((about.label or f"zone {number}")[:100], about, volumes, elevation_m):
                zones.append(zone)
                if len(zones) > MAX_ZONES:
                    raise InputError(f"it has over {MAX_ZONES:,} volumes, the limit. Cut it to your area")
        if unmatched:
            raise InputError(f"survey.permitted names {min(unmatched)!r:.60}, but it has no such zone")
    note = (
        f"Zones with limits above the sea: {unplaced:,}. Without survey.elevation_m, "
        "they are taken to reach from the ground, or to have no ceiling."
    )
    return ZoneFile(zones, [note] * bool(unplaced))


def _features(content: bytes) -> list[Any]:
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text. Save it as UTF-8") from None
    except (RecursionError, ValueError):
        raise InputError("a value is too long or too deeply nested") from None
    match document:
        case list(features) | {"features": list(features)} | {"UASZoneList": list(features)}:
            return features
        case {"geometry": _}:
            return [document]
        case {"coordinates": _} | {"geometries": _}:
            return [{"geometry": document}]
    raise InputError('it has no "features". Expected ED-269, ED-318 or GeoJSON polygons')


def _parsed(feature: Any) -> tuple[formats.Properties, _Volumes]:
    if isinstance(feature, dict) and isinstance(feature.get("geometry"), list):
        zone = formats.Ed269Feature.model_validate(feature)
        return zone, [(volume.projection, volume) for volume in zone.geometry]
    found = formats.GeoJsonFeature.model_validate(feature)
    geometry = found.geometry
    shapes = geometry.geometries if isinstance(geometry, formats.Collection) else [geometry]
    return found.properties, [(shape, shape.layer or geometry.layer or found.properties) for shape in shapes]


def _zones(
    name: str, about: formats.Properties, volumes: _Volumes, elevation_m: float | None
) -> Iterator[Zone]:
    for shape, limits in volumes:
        floor_m, ceiling_m = limits.above_ground_m(elevation_m)
        for rings in formats.polygons(shape, limits.unit_m):
            always = Zone(name=name, rings=tuple(map(tuple, rings)), floor_m=floor_m, ceiling_m=ceiling_m)
            for when in about.applicability or [formats.Applicability()]:
                dates = {} if when.permanent else {"since": when.since, "until": when.until}
                yield always.model_copy(update=dates | {"daily": tuple(day.period for day in when.schedule)})
