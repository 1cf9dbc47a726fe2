"""A simulated autopilot, as a bridge sees it. It streams and answers as ArduCopter 4.6 or PX4 does."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cgrdqn.bridge.mavlink.framing import Message, Packer, mavlink
from cgrdqn.protocol.reports import DroneState
from cgrdqn_drones.payloads import ArdupilotPayloads, Px4Payloads

_REBOOT_S = 1.5
_UPTIME_AT_START_S = 60, 3_600
_HEIGHT_MM = 60_000
_BY_STREAM_PARAMETERS = {"GLOBAL_POSITION_INT", "GPS_RAW_INT", "SYS_STATUS"}


@dataclass(frozen=True)
class Faults:
    loss: float = 0
    """The chance of losing each datagram, either way."""
    refusals: float = 0
    """The chance that a command is refused."""
    reboots_per_h: float = 0
    """The mean rate for each aircraft."""


@dataclass(frozen=True)
class Parameters:
    """How an aircraft is set up."""

    streams: bool = False
    """ArduPilot's SRn_POSITION and SRn_EXT_STAT. Without them it sends only heartbeats until it is asked."""
    payload: bool = True
    """Whether its camera and relay are set up."""
    only_system: int | None = None
    """ArduPilot's SYSID_MYGCS, with SYSID_ENFORCE. Commands from any other system are silently dropped."""


class Autopilot:
    """Odd systems pose as ArduPilot, and even ones as PX4. Each port has streams of its own."""

    def __init__(
        self, system: int, faults: Faults, rng: np.random.Generator, parameters: Parameters | None = None
    ) -> None:
        self.system, self.faults, self._rng = system, faults, rng
        self.parameters = parameters or Parameters()
        self.reboots = self.accepted = self.refused = 0
        self.in_failsafe = False
        """It then stays armed on the ground, and says CRITICAL wherever it is."""
        self._is_ardupilot = bool(system % 2)
        self.payloads = (ArdupilotPayloads if self._is_ardupilot else Px4Payloads)(self.parameters.payload)
        self._booted_s = -rng.uniform(*_UPTIME_AT_START_S)
        self._packers = defaultdict[int, Packer](lambda: Packer(system, 1))
        self._asked = defaultdict[int, set[int]](set)
        self._pictures: tuple[float, list[Message]] = -math.inf, []

    @property
    def level(self) -> int:
        return self.payloads.level

    def reboot(self, now_s: float) -> None:
        """Go silent briefly. Half the time the payload keeps running, as one with its own supply would."""
        self.reboots += 1
        self._booted_s = now_s + _REBOOT_S
        self._asked.clear()
        if self._rng.random() < 0.5:
            self.payloads.stop()
            self.payloads.relay_closed = False

    def telemetry(self, state: DroneState, period_s: float, now_s: float, port: int = 0) -> list[bytes]:
        """Return one period's frames. A drone with no position is on the ground."""
        if now_s >= self._booted_s and self._rng.random() < self.faults.reboots_per_h * period_s / 3600:
            self.reboot(now_s)
        if (uptime_s := now_s - self._booted_s) < 0:
            return []
        if now_s != self._pictures[0]:  # Every port tells of the same pictures.
            self._pictures = now_s, self.payloads.shoot(uptime_s)
        uptime_ms = round(uptime_s * 1000) % 2**32
        streams = (*_flight_messages(state, uptime_ms), *self.payloads.statuses(uptime_ms))
        streamed = (each for each in streams if self._is_streamed(each, port))
        messages = (self._heartbeat(state.lat is not None), *streamed, *self._pictures[1])
        return [self._packers[port].pack(message) for message in messages]

    def answer(self, message: Message, now_s: float, port: int = 0) -> bytes | None:
        is_for_us = message.get_type() == "COMMAND_LONG" and message.target_system == self.system
        if not is_for_us or now_s < self._booted_s:
            return None
        sender = message.get_srcSystem(), message.get_srcComponent()
        if (
            self._is_ardupilot
            and self.parameters.only_system not in (None, sender[0])
            and sender[0] != self.system
        ):
            return None
        if message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._asked[port].add(int(message.param1))
            result = mavlink.MAV_RESULT_ACCEPTED
        elif self._rng.random() < self.faults.refusals:
            result = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        else:
            result = self.payloads.obey(message)
        self.accepted += result == mavlink.MAV_RESULT_ACCEPTED
        self.refused += result != mavlink.MAV_RESULT_ACCEPTED
        ack = mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *sender)
        return self._packers[port].pack(ack)

    def _is_streamed(self, message: Message, port: int) -> bool:
        by_parameters = self.parameters.streams and message.get_type() in _BY_STREAM_PARAMETERS
        return not self._is_ardupilot or by_parameters or message.get_msgId() in self._asked[port]

    def _heartbeat(self, flying: bool) -> Message:
        status = mavlink.MAV_STATE_ACTIVE if flying else mavlink.MAV_STATE_STANDBY
        return mavlink.MAVLink_heartbeat_message(
            mavlink.MAV_TYPE_QUADROTOR,
            mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA if self._is_ardupilot else mavlink.MAV_AUTOPILOT_PX4,
            mavlink.MAV_MODE_FLAG_SAFETY_ARMED * (flying or self.in_failsafe),
            0,
            mavlink.MAV_STATE_CRITICAL if self.in_failsafe else status,
            3,
        )


def _flight_messages(state: DroneState, uptime_ms: int) -> list[Message]:
    flying = state.lat is not None
    place = round((state.lat or 0) * 1e7), round((state.lon or 0) * 1e7)
    velocity_cm_s = round(state.north_m_s * 100 * flying), round(state.east_m_s * 100 * flying), 0
    battery_pct = -1 if state.battery_pct is None else math.floor(state.battery_pct)
    landed = mavlink.MAV_LANDED_STATE_IN_AIR if flying else mavlink.MAV_LANDED_STATE_ON_GROUND
    return [
        mavlink.MAVLink_global_position_int_message(
            uptime_ms, *place, 0, _HEIGHT_MM * flying, *velocity_cm_s, 0
        ),
        mavlink.MAVLink_gps_raw_int_message(uptime_ms * 1000, 3, *place, 0, 0, 0, 65_535, 65_535, 12),
        mavlink.MAVLink_sys_status_message(0, 0, 0, 0, 15_000, -1, battery_pct, *[0] * 6),
        mavlink.MAVLink_extended_sys_state_message(0, landed),
    ]
