"""A sortie as a DJI wayline, in WPML. No bridge reaches a DJI dock, so it records each visit itself."""

import io
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from cgrdqn.missions.waypoints import Waypoint, waypoints
from cgrdqn.model.energy import Airframe
from cgrdqn.protocol.flying.sorties import Sortie

TOP_SPEED_M_S = 15
_LONGEST_HOVER_S = 30
"""The longest that firmware takes is not documented, so a visit is many short hovers."""
_NAMESPACES = {"xmlns": "http://www.opengis.net/kml/2.2", "xmlns:wpml": "http://www.dji.com/wpmz/1.0.3"}
_KML_TAGS = ("Document", "Folder", "Placemark", "Point", "coordinates")
_MATRICE_3D, _MATRICE_4D = (91, 80), (100, 98)
"""The numbers of the aircraft and of its camera."""
_HEADING = {
    "waypointHeadingMode": "followWayline",
    "waypointHeadingAngle": 0,
    "waypointPoiPoint": "0.000000,0.000000,0.000000",
    "waypointHeadingPathMode": "followBadArc",
}
_STOP_AT_POINT = "toPointAndStopWithDiscontinuityCurvature"
_CAMERA = {"payloadPositionIndex": 0}
_LOOK_DOWN = {
    "gimbalHeadingYawBase": "north",
    "gimbalRotateMode": "absoluteAngle",
    "gimbalPitchRotateEnable": 1,
    "gimbalPitchRotateAngle": -90,
    **{f"gimbal{axis}Rotate{part}": 0 for axis in ("Roll", "Yaw") for part in ("Enable", "Angle")},
    "gimbalRotateTimeEnable": 0,
    "gimbalRotateTime": 0,
}

_Tree = dict[str, Any]
"""Elements by tag. A list repeats its tag."""


def dji_wayline(sortie: Sortie, airframe: Airframe, may_return_straight: bool) -> bytes:
    """Return the .kmz. Where a straight return could cross a zone, a drone that loses its link flies on."""
    points, cruise_m_s = waypoints(sortie, airframe, TOP_SPEED_M_S), min(airframe.cruise_m_s, TOP_SPEED_M_S)
    aircraft, camera = _MATRICE_3D if airframe.preset == "dock2" else _MATRICE_4D
    settings = {
        "flyToWaylineMode": "safely",
        "finishAction": "goHome",
        "exitOnRCLost": "executeLostAction" if may_return_straight else "goContinue",
        "executeRCLostAction": "goBack",
        "takeOffSecurityHeight": min(20, points[0].height_m),
        "globalTransitionalSpeed": cruise_m_s,
        "globalRTHHeight": points[-1].height_m,
        "droneInfo": {"droneEnumValue": aircraft, "droneSubEnumValue": 0},
        "payloadInfo": {"payloadEnumValue": camera, "payloadSubEnumValue": 0} | _CAMERA,
    }
    folders = {"template.kml": _template(points, cruise_m_s), "waylines.wpml": _wayline(points, cruise_m_s)}
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, folder in folders.items():
            root = ElementTree.Element("kml", _NAMESPACES)
            _fill(root, {"Document": {"missionConfig": settings, "Folder": folder}})
            text = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
            archive.writestr(ZipInfo(f"wpmz/{name}"), text, ZIP_DEFLATED)  # Undated, so that it repeats.
    return content.getvalue()


def _template(points: list[Waypoint], cruise_m_s: float) -> _Tree:
    """Return the route as DJI's editors read it."""
    own = {"useGlobalHeight": 0, "useGlobalSpeed": 0, "useGlobalHeadingParam": 1, "useGlobalTurnParam": 1}
    heights = [{"ellipsoidHeight": point.height_m, "height": point.height_m} | own for point in points]
    return {
        "templateType": "waypoint",
        "templateId": 0,
        "waylineCoordinateSysParam": {
            "coordinateMode": "WGS84",
            "heightMode": "relativeToStartPoint",
            "positioningType": "GPS",
        },
        "autoFlightSpeed": cruise_m_s,
        "globalHeight": points[0].height_m,
        "gimbalPitchMode": "manual",
        "globalWaypointHeadingParam": _HEADING,
        "globalWaypointTurnMode": _STOP_AT_POINT,
        "globalUseStraightLine": 1,
        "Placemark": list(_placemarks(points, heights)),
    }


def _wayline(points: list[Waypoint], cruise_m_s: float) -> _Tree:
    """Return the route as the aircraft flies it."""
    turn = {"waypointTurnMode": _STOP_AT_POINT, "waypointTurnDampingDist": 0}
    manner = {"waypointHeadingParam": _HEADING, "waypointTurnParam": turn}
    return {
        "templateId": 0,
        "executeHeightMode": "relativeToStartPoint",
        "waylineId": 0,
        "distance": round(sum(point.length_m for point in points[1:]), 1),
        "duration": round(sum(point.length_m / point.speed_m_s + point.hover_s for point in points[1:]), 1),
        "autoFlightSpeed": cruise_m_s,
        "Placemark": list(_placemarks(points, [{"executeHeight": p.height_m} | manner for p in points])),
    }


def _placemarks(points: list[Waypoint], own: list[_Tree]) -> Iterator[_Tree]:
    visits = 0
    for index, (point, following) in enumerate(zip(points, [*points[1:], points[-1]], strict=True)):
        place = {"Point": {"coordinates": f"{point.lon:.7f},{point.lat:.7f}"}, "index": index}
        # A speed in WPML is that of the leg which begins at the point.
        placemark = place | own[index] | {"waypointSpeed": following.speed_m_s, "useStraightLine": 1}
        if point.hover_s:
            placemark["actionGroup"] = _station(visits, index, point.hover_s)
            visits += 1
        yield placemark


def _station(number: int, index: int, hover_s: int) -> _Tree:
    hovers_s = (min(_LONGEST_HOVER_S, left_s) for left_s in range(hover_s, 0, -_LONGEST_HOVER_S))
    actions: list[tuple[str, _Tree]] = [
        ("gimbalRotate", _LOOK_DOWN | _CAMERA),
        ("startRecord", {"fileSuffix": f"visit{number + 1}", "useGlobalPayloadLensIndex": 0} | _CAMERA),
        *(("hover", {"hoverTime": seconds}) for seconds in hovers_s),
        ("stopRecord", _CAMERA),
    ]
    return {
        "actionGroupId": number,
        "actionGroupStartIndex": index,
        "actionGroupEndIndex": index,
        "actionGroupMode": "sequence",
        "actionTrigger": {"actionTriggerType": "reachPoint"},
        "action": [
            {"actionId": at, "actionActuatorFunc": name, "actionActuatorFuncParam": params}
            for at, (name, params) in enumerate(actions)
        ],
    }


def _fill(parent: ElementTree.Element, tree: _Tree) -> None:
    for tag, contents in tree.items():
        for content in contents if isinstance(contents, list) else [contents]:
            element = ElementTree.SubElement(parent, tag if tag in _KML_TAGS else f"wpml:{tag}")
            if isinstance(content, dict):
                _fill(element, content)
            else:
                element.text = str(content)
