"""The OpenAPI page's examples. They work in the page's order, and a test runs them."""

from typing import Any

from fastapi import Body, Path

_SITE = {"id": "market", "lat": 52.4356, "lon": 13.5434}
_PLACE = {"lat": 52.4358, "lon": 13.5431}
_LIMITS = {"max_active": 5, "max_power_w": 150, "min_accuracy": 0.85}

SNAPSHOT = {
    "limits": _LIMITS,
    "confidence": {"rgb": 0.98, "lidar": 0.92},
    "sites": [_SITE],
    "drones": [
        {"id": "d1", **_PLACE, "battery_pct": 80, "level": 2},
        {"id": "d2", "lat": 52.4353, "lon": 13.5438, "sensors": ["rgb"], "battery_pct": 15},
    ],
}
FLEET = {
    "sites": [_SITE],
    "limits": _LIMITS,
    "stepped": True,
    "docks": [{"id": "depot", "lat": 52.43, "lon": 13.54, "drones": 3}],
    "airframe": {"preset": "dock3"},
    "survey": {"start": "2027-05-03", "windows": ["07:00-09:00"]},
}
WEATHER = {"visibility_m": 8_000, "precipitation_mm_h": 0.2, "wind_m_s": 3}
TRAFFIC = {"flow_vph": {"market": 1_800}}
LEGS = {
    "legs": [{"lat": 52.436, "lon": 13.5434, "name": "Mill Lane"}, {"lat": 52.4352, "lon": 13.5434}],
    "reason": "Naming the roads",
}
REPORT = {"boot": 1, "seq": 1, **_PLACE, "battery_pct": 80, "load": 0.1, "level": 0}
UPLOAD = {
    "boot": 1,
    "seq": 1,
    **_PLACE,
    "detections": [{"lat": 52.4357, "lon": 13.5434, "modality": "rgb", "confidence": 0.9}],
}
_WATCH = {
    "duration_s": 1,
    "footprint": [[52.435, 13.5424], [52.435, 13.5444], [52.4362, 13.5444], [52.4362, 13.5424]],
    "tracks": [{"id": 1, "vehicle_class": "car", "points": [[0, 52.4355, 13.5434], [1, 52.4356, 13.5434]]}],
}
TRACKS = {"boot": 1, "watches": [{"seq": 1, "slot": 0, "into_slot_ms": 0, "watch": _WATCH}]}
BATCH = {"reports": [REPORT | {"drone": "d2"}, REPORT | {"drone": "d3", "battery_pct": 15}]}
STEP = {"slot": 1}
OVERRIDE = {
    "id": "lens",
    "change": {"kind": "drone", "drone": "d1", "level": 0},
    "reason": "Cleaning the lens",
    "expires_in_s": 600,
}
CHECK_IN = {"instance": "k3Jx9", "seq": 1, "state": {"phase": "docked", "battery_pct": 95}}
DIRECTIVE = {"id": "morning", "kind": "release", "reason": "The pilot is on duty", "expires_in_s": 7_200}
TOKEN = {"name": "ana", "role": "operator", "expires_in_s": 3_600}


def example(body: dict[str, Any]) -> Any:
    return Body(openapi_examples={"example": {"value": body}})


def path(example: str, pattern: str | None = None) -> Any:
    return Path(pattern=pattern, openapi_examples={"example": {"value": example}})
