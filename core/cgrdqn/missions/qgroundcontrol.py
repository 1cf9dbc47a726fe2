"""A sortie as a QGroundControl plan. It aims the camera, and leaves switching it to the bridge."""

import json
from collections.abc import Iterator
from typing import Any

from cgrdqn.missions.waypoints import Waypoint, waypoints
from cgrdqn.model.energy import Airframe
from cgrdqn.protocol.flying.sorties import Sortie

_WAYPOINT, _LOITER_TIME, _RETURN_TO_LAUNCH, _TAKEOFF, _CHANGE_SPEED, _AIM_GIMBAL = 16, 19, 20, 22, 178, 1000
_FRAME_MISSION, _FRAME_ABOVE_HOME = 2, 3
_ARDUPILOT, _QUADROTOR, _GROUND_SPEED, _SAME_THROTTLE, _RELATIVE_ALTITUDE = 3, 2, 1, -1, 1


def qgroundcontrol_plan(sortie: Sortie, airframe: Airframe) -> bytes:
    points = waypoints(sortie, airframe)
    items = [
        item | {"autoContinue": True, "doJumpId": number, "type": "SimpleItem"}
        for number, item in enumerate(_items(points), 1)
    ]
    mission = {
        "cruiseSpeed": airframe.cruise_m_s,
        "firmwareType": _ARDUPILOT,
        "globalPlanAltitudeMode": _RELATIVE_ALTITUDE,
        "hoverSpeed": airframe.cruise_m_s,
        "items": items,
        # QGroundControl sends this as ArduPilot's item 0, which the aircraft replaces with its real home.
        "plannedHomePosition": [points[0].lat, points[0].lon, 0],
        "vehicleType": _QUADROTOR,
        "version": 2,
    }
    document = {
        "fileType": "Plan",
        "geoFence": {"circles": [], "polygons": [], "version": 2},
        "groundStation": "QGroundControl",
        "mission": mission,
        "rallyPoints": {"points": [], "version": 2},
        "version": 1,
    }
    return json.dumps(document, indent=1, allow_nan=False).encode()


def _items(points: list[Waypoint]) -> Iterator[dict[str, Any]]:
    yield _flight_to(points[0], _TAKEOFF)
    speed_m_s = None
    for point in points[1:]:
        if not point.is_vertical and point.speed_m_s != speed_m_s:
            speed_m_s = point.speed_m_s
            yield _action(_CHANGE_SPEED, _GROUND_SPEED, speed_m_s, _SAME_THROTTLE)
        yield _flight_to(point, _WAYPOINT)
        if point.hover_s:
            yield _action(_AIM_GIMBAL, -90)
            yield _flight_to(point, _LOITER_TIME, point.hover_s)
    yield _action(_RETURN_TO_LAUNCH)  # It is above its dock by now, so this only lands it.


def _flight_to(point: Waypoint, command: int, seconds: int = 0) -> dict[str, Any]:
    return {
        "AMSLAltAboveTerrain": None,
        "Altitude": point.height_m,
        "AltitudeMode": _RELATIVE_ALTITUDE,
        "command": command,
        "frame": _FRAME_ABOVE_HOME,
        "params": [seconds, 0, 0, None, point.lat, point.lon, point.height_m],
    }


def _action(command: int, *params: float) -> dict[str, Any]:
    """Return an item with no position. The rest of its parameters are 0, as ArduPilot refuses NaN there."""
    return {"command": command, "frame": _FRAME_MISSION, "params": [*params, *[0] * (7 - len(params))]}
