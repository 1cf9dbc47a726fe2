"""An ideal aircraft that reads and flies missions. It shares no code with their writers."""

import io
import json
import math
from xml.etree import ElementTree
from zipfile import ZipFile

from pymavlink.dialects.v20 import ardupilotmega as mavlink

KML = {"": "http://www.opengis.net/kml/2.2", "wpml": "http://www.dji.com/wpmz/1.0.3"}


def metres_between(a, b):
    """By the ellipsoid's radii of curvature, which is exact enough within a town."""
    lat = math.radians((a[1] + b[1]) / 2)
    across_m = 6_378_137 / math.sqrt(curve := 1 - 0.00669438 * math.sin(lat) ** 2)
    east_m = math.radians((b[0] - a[0] + 180) % 360 - 180) * across_m * math.cos(lat)
    return math.hypot(east_m, math.radians(b[1] - a[1]) * across_m * (1 - 0.00669438) / curve)


class Aircraft:
    """It changes speed at once. Its times are seconds from launch."""

    def __init__(self, home, airframe):
        self.at, self.height_m, self.now_s, self.speed_m_s, self.airframe = home, 0, 0, None, airframe
        self.passed, self.hovers = [], []

    def go(self, place, height_m):
        level_m, rise_m = metres_between(self.at, place), height_m - self.height_m
        assert level_m < 0.05 or rise_m == 0, "a sloping leg leaves its layer"
        if level_m >= 0.05:
            self.now_s += level_m / self.speed_m_s
            self.passed.append((place, height_m, self.now_s))
        self.now_s += max(rise_m / self.airframe.climb_m_s, -rise_m / self.airframe.sink_m_s)
        self.at, self.height_m = place, height_m

    def hover(self, seconds):
        self.hovers.append((self.at, self.height_m, self.now_s, self.now_s + seconds))
        self.now_s += seconds


def fly_plan(content, airframe):
    mission = json.loads(content)["mission"]
    drone = Aircraft(home := tuple(mission["plannedHomePosition"][1::-1]), airframe)
    for item in mission["items"]:
        first, second, _, _, lat, lon, height_m = item["params"]
        command = mavlink.enums["MAV_CMD"][item["command"]].name.removeprefix("MAV_CMD_")
        assert (command == "NAV_TAKEOFF") == (drone.height_m == 0)
        if command in ("NAV_TAKEOFF", "NAV_WAYPOINT", "NAV_LOITER_TIME"):
            assert item["frame"] == mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
            drone.go((lon, lat), height_m)
            if first:
                drone.hover(first)
        elif command == "DO_CHANGE_SPEED":
            assert mavlink.enums["SPEED_TYPE"][first].name == "SPEED_TYPE_GROUNDSPEED"
            drone.speed_m_s = second
        elif command == "NAV_RETURN_TO_LAUNCH":
            drone.go(home, 0)
        else:
            assert (command, first) == ("DO_GIMBAL_MANAGER_PITCHYAW", -90)
    return drone


def kmz_files(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: ElementTree.fromstring(archive.read(name)) for name in archive.namelist()}


def value(element, tag):
    return element.findtext(f".//wpml:{tag}", namespaces=KML)


def fly_wayline(content, home, airframe):
    root, drone = kmz_files(content)["wpmz/waylines.wpml"], Aircraft(home, airframe)
    assert (value(root, "executeHeightMode"), value(root, "finishAction")) == (
        "relativeToStartPoint",
        "goHome",
    )
    for index, mark in enumerate(root.iterfind(".//Placemark", KML)):
        assert value(mark, "index") == str(index)
        place = tuple(map(float, mark.findtext("Point/coordinates", namespaces=KML).split(",")))
        drone.go(place, float(value(mark, "executeHeight")))
        drone.speed_m_s = float(value(mark, "waypointSpeed"))
        if actions := mark.findall(".//wpml:action", KML):
            aim, start, *hovers, stop = (value(action, "actionActuatorFunc") for action in actions)
            assert (aim, start, set(hovers), stop) == ("gimbalRotate", "startRecord", {"hover"}, "stopRecord")
            assert (value(mark, "actionGroupStartIndex"), value(mark, "gimbalPitchRotateAngle")) == (
                str(index),
                "-90",
            )
            drone.hover(sum(float(value(action, "hoverTime")) for action in actions[2:-1]))
    drone.go(home, 0)
    return drone
