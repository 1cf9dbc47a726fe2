"""A simulated autopilot and its payload, as a bridge sees them. It does not model real firmware."""

import math
from dataclasses import dataclass

import numpy as np

from cgrdqn.bridge.mavlink.framing import Message, Packer, mavlink
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.protocol.reports import DroneState

_LEVEL_1_INTERVAL_S = 2
_REBOOT_S = 1.5
_UPTIME_AT_START_S = 60


@dataclass(frozen=True)
class Faults:
    loss: float = 0
    """The chance of losing each datagram, either way."""
    refusals: float = 0
    """The chance that a command is refused."""
    reboots_per_h: float = 0
    """The mean rate for each aircraft."""


class Autopilot:
    """Odd systems pose as ArduPilot, and report their payload's state. Even ones pose as PX4, and do not."""

    def __init__(self, system: int, faults: Faults, rng: np.random.Generator) -> None:
        self.system, self.faults, self._rng = system, faults, rng
        self.reboots = self.accepted = self.refused = 0
        self.capturing = self.relay_closed = False
        self._interval_s = self._next_interval_s = float(_LEVEL_1_INTERVAL_S)
        self._booted_s: float = -_UPTIME_AT_START_S
        self._is_ardupilot, self._packer = bool(system % 2), Packer(system, 1)

    @property
    def level(self) -> int:
        """The level really running. A relay has no levels, and counts as the lowest."""
        camera = min(TOP_LEVEL, max(1, round(_LEVEL_1_INTERVAL_S / self._interval_s)))
        return camera if self.capturing else int(self.relay_closed)

    def reboot(self, now_s: float) -> None:
        """Go silent briefly. Half the time the payload keeps running, as one with its own supply would."""
        self.reboots += 1
        self._booted_s = now_s + _REBOOT_S
        if self._rng.random() < 0.5:
            self.capturing = self.relay_closed = False

    def telemetry(self, state: DroneState, period_s: float, now_s: float) -> list[bytes]:
        """Return one period's frames. A drone with no position is on the ground."""
        if now_s >= self._booted_s and self._rng.random() < self.faults.reboots_per_h * period_s / 3600:
            self.reboot(now_s)
        if now_s < self._booted_s:
            return []
        uptime_ms, flying = round((now_s - self._booted_s) * 1000) % 2**32, state.lat is not None
        place = round((state.lat or 0) * 1e7), round((state.lon or 0) * 1e7)
        velocity_cm_s = round(state.north_m_s * 100), round(state.east_m_s * 100), 0
        battery_pct = -1 if state.battery_pct is None else math.floor(state.battery_pct)
        messages = [
            mavlink.MAVLink_heartbeat_message(
                mavlink.MAV_TYPE_QUADROTOR,
                mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA if self._is_ardupilot else mavlink.MAV_AUTOPILOT_PX4,
                mavlink.MAV_MODE_FLAG_SAFETY_ARMED * flying,
                0,
                mavlink.MAV_STATE_ACTIVE if flying else mavlink.MAV_STATE_STANDBY,
                3,
            ),
            mavlink.MAVLink_global_position_int_message(
                uptime_ms, *place, 0, 60_000 * flying, *velocity_cm_s, 0
            ),
            mavlink.MAVLink_sys_status_message(0, 0, 0, 0, 15_000, -1, battery_pct, *[0] * 6),
        ]
        if self._is_ardupilot:
            capture = 2 * self.capturing, 0, self._interval_s * self.capturing, 0, 0
            messages.append(mavlink.MAVLink_camera_capture_status_message(uptime_ms, *capture))
            messages.append(mavlink.MAVLink_relay_status_message(uptime_ms, int(self.relay_closed), 1))
        return [self._packer.pack(message) for message in messages]

    def answer(self, message: Message, now_s: float) -> bytes | None:
        is_for_us = message.get_type() == "COMMAND_LONG" and message.target_system == self.system
        if not is_for_us or now_s < self._booted_s:
            return None
        if self._rng.random() < self.faults.refusals:
            result = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        else:
            result = mavlink.MAV_RESULT_ACCEPTED if self._obey(message) else mavlink.MAV_RESULT_UNSUPPORTED
        self.accepted += result == mavlink.MAV_RESULT_ACCEPTED
        self.refused += result != mavlink.MAV_RESULT_ACCEPTED
        sender = message.get_srcSystem(), message.get_srcComponent()
        return self._packer.pack(mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *sender))

    def _obey(self, message: Message) -> bool:
        match message.command:
            case mavlink.MAV_CMD_DO_SET_RELAY if message.param1 == 0:
                self.relay_closed = message.param2 == 1
            case mavlink.MAV_CMD_IMAGE_START_CAPTURE if self._is_ardupilot and message.param2 > 0:
                self.capturing, self._interval_s = True, message.param2
            case mavlink.MAV_CMD_IMAGE_STOP_CAPTURE if self._is_ardupilot:
                self.capturing = False
            case mavlink.MAV_CMD_DO_SET_CAM_TRIGG_INTERVAL if not self._is_ardupilot and message.param1 > 0:
                self._next_interval_s = message.param1 / 1000
            case mavlink.MAV_CMD_DO_TRIGGER_CONTROL if not self._is_ardupilot:
                if not self.capturing:  # As in PX4, a trigger that runs keeps its interval.
                    self._interval_s = self._next_interval_s
                self.capturing = message.param1 == 1 and message.param3 != 1
            case _:
                return False
        return True
