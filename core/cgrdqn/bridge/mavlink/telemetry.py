"""One aircraft's state, from its telemetry. A value that is missing or stale is None."""

import math
from statistics import fmean
from typing import NamedTuple

from cgrdqn.bridge.mavlink.framing import Message, mavlink

FRESH_S = 5
"""How long a position, a load or a payload's status is believed."""
_AIRCRAFT = {1, 2, 3, 4, 7, 8, 9, 13, 14, 15, 16, 17, *range(19, 26), 28, 29, 35, 43, 47}
"""The MAV_TYPEs that fly."""
_NEAR_NULL_ISLAND_DEG = 0.1
"""An estimator with no origin drifts about 0,0."""
_REORDERED_MS = 5_000
"""An uptime that falls by less came by a slower radio, and is no reboot."""
_MAX_SPEED_M_S = 200
_UNKNOWN_U16 = 65_535
_PAYLOAD_PACK = 4
_BATTERIES = (mavlink.MAV_COMP_ID_BATTERY, mavlink.MAV_COMP_ID_BATTERY2)
_LEAST_VOLTAGE_MV = 1_000
"""An input with no battery on it reads less."""
_GROUND_HEIGHT_MM = 2_000
_STILL_CM_S, _LEVEL_CM_S = 100, 30
_IDLE_THROTTLE_PCT = 10
POSITION_MESSAGES = ("GLOBAL_POSITION_INT", "GPS_RAW_INT", "GPS2_RAW")


class Fix(NamedTuple):
    lat: float
    lon: float
    north_m_s: float
    east_m_s: float


def is_drone(heartbeat: Message) -> bool:
    """Return whether an aircraft sent it. Some ground stations, cameras and gimbals claim an autopilot."""
    if heartbeat.autopilot == mavlink.MAV_AUTOPILOT_INVALID:
        return False
    if not (heartbeat.get_srcSystem() and heartbeat.get_srcComponent()):
        return False
    generic = heartbeat.type == mavlink.MAV_TYPE_GENERIC and heartbeat.get_srcComponent() == 1
    return bool(generic or heartbeat.type in _AIRCRAFT)


def has_position(message: Message) -> bool:
    return message.get_type() in POSITION_MESSAGES and _valid_fix(message, 0, 0) is not None


class Telemetry:
    def __init__(self, component: int) -> None:
        self.component = component
        """The autopilot's component id."""
        self.heard_s = -math.inf
        self.first_fix: Fix | None = None
        self.last_fix: Fix | None = None
        self.reboots = 0
        self.kinds_heard: set[str] = set()
        self._was_standing_by = False
        """Whether its last heartbeat outside a failsafe said so."""
        self._latest: dict[str, tuple[float, Message]] = {}
        self._packs: dict[tuple[int, int], int | None] = {}
        self._uptime_ms: dict[str, int] = {}

    def take(self, message: Message, now_s: float) -> None:
        kind, component = message.get_type(), message.get_srcComponent()
        if kind == "BATTERY_STATUS":
            # Cameras, gimbals and radios report their own cells too.
            if message.battery_function != _PAYLOAD_PACK and component in (self.component, *_BATTERIES):
                self._packs[component, message.id] = _charge_pct(message, message.voltages[0])
        elif component == self.component or kind == "ONBOARD_COMPUTER_STATUS":
            self._latest[kind] = now_s, message
        if component != self.component:
            return
        self.heard_s = now_s
        self.kinds_heard.add(kind)
        if kind == "HEARTBEAT" and message.system_status <= mavlink.MAV_STATE_ACTIVE:
            self._was_standing_by = message.system_status == mavlink.MAV_STATE_STANDBY
        if kind in ("GLOBAL_POSITION_INT", "SYSTEM_TIME"):
            if message.time_boot_ms < self._uptime_ms.get(kind, 0) - _REORDERED_MS:
                self.reboots += 1
                self._uptime_ms.clear()
            self._uptime_ms[kind] = message.time_boot_ms
        if kind in POSITION_MESSAGES and (fix := self.fix(now_s)):
            self.first_fix, self.last_fix = self.first_fix or fix, fix

    def fix(self, now_s: float) -> Fix | None:
        receivers = [gps for kind in ("GPS_RAW_INT", "GPS2_RAW") if (gps := self._fresh(kind, now_s))]
        fixed = [gps for gps in receivers if gps.fix_type >= mavlink.GPS_FIX_TYPE_2D_FIX]
        if receivers and not fixed:  # Autopilots go on sending their last position.
            return None
        fused = self._fresh("GLOBAL_POSITION_INT", now_s)
        if fused and (fix := _valid_fix(fused, fused.vx / 100, fused.vy / 100)):
            return fix
        if not fixed:
            return None
        gps = fixed[0]
        speed_m_s = 0 if _UNKNOWN_U16 in (gps.vel, gps.cog) else gps.vel / 100
        course_rad = math.radians(gps.cog / 100)
        return _valid_fix(gps, speed_m_s * math.cos(course_rad), speed_m_s * math.sin(course_rad))

    @property
    def flying(self) -> bool:
        """Whether it was armed and in the air at its last heartbeat."""
        heard_s, heartbeat = self._latest["HEARTBEAT"]
        if not heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED:
            return False
        if (extended := self._fresh("EXTENDED_SYS_STATE", heard_s)) and extended.landed_state:
            return bool(extended.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND)
        if heartbeat.system_status == mavlink.MAV_STATE_STANDBY:  # ArduPilot, armed but landed.
            return False
        # PX4 says ACTIVE as soon as it is armed, and both say CRITICAL in a failsafe, even when landed.
        is_px4 = heartbeat.autopilot == mavlink.MAV_AUTOPILOT_PX4
        if heartbeat.system_status == mavlink.MAV_STATE_ACTIVE and not is_px4:
            return True
        return not self._seems_landed(heard_s)

    def _seems_landed(self, now_s: float) -> bool:
        """Return whether it is still, with its motors idle or, if that is unknown, no higher than home."""
        if not (position := self._fresh("GLOBAL_POSITION_INT", now_s)):
            return self._was_standing_by
        if math.hypot(position.vx, position.vy) > _STILL_CM_S or abs(position.vz) > _LEVEL_CM_S:
            return False
        if hud := self._fresh("VFR_HUD", now_s):
            return bool(hud.throttle <= _IDLE_THROTTLE_PCT)
        return bool(position.relative_alt <= _GROUND_HEIGHT_MM)

    @property
    def battery_pct(self) -> int | None:
        """The autopilot's own figure, or else the emptiest flight pack's."""
        _, status = self._latest.get("SYS_STATUS", (0, None))
        if status and (charge_pct := _charge_pct(status, status.voltage_battery)) is not None:
            return charge_pct
        return min((pct for pct in self._packs.values() if pct is not None), default=None)

    def load(self, now_s: float) -> float | None:
        computer = self._fresh("ONBOARD_COMPUTER_STATUS", now_s)
        cores_pct = [pct for pct in computer.cpu_cores if pct <= 100] if computer else []
        return fmean(cores_pct) / 100 if cores_pct else None

    def _fresh(self, kind: str, now_s: float) -> Message | None:
        at_s, message = self._latest.get(kind, (-math.inf, None))
        return message if now_s - at_s <= FRESH_S else None


def _charge_pct(status: Message, voltage_mv: int) -> int | None:
    """Return a battery's charge. 0 % with no voltage comes from a monitor that is not connected."""
    is_unmonitored = status.battery_remaining == 0 and not _LEAST_VOLTAGE_MV <= voltage_mv < _UNKNOWN_U16
    return None if is_unmonitored or not 0 <= status.battery_remaining <= 100 else status.battery_remaining


def _valid_fix(message: Message, north_m_s: float, east_m_s: float) -> Fix | None:
    lat, lon = message.lat / 1e7, message.lon / 1e7
    if abs(lat) > 90 or abs(lon) > 180 or max(abs(lat), abs(lon)) < _NEAR_NULL_ISLAND_DEG:
        return None
    if math.hypot(north_m_s, east_m_s) > _MAX_SPEED_M_S:
        return Fix(lat, lon, 0, 0)
    return Fix(lat, lon, north_m_s, east_m_s)
