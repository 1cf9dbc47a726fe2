"""The camera and relay of a simulated autopilot: ArduPilot's as in 4.6, and PX4's camera trigger."""

import math
from abc import ABC, abstractmethod

from cgrdqn.bridge.mavlink.framing import Message, mavlink
from cgrdqn.model.settings import TOP_LEVEL

_LEVEL_1_INTERVAL_S = 2
_ACCEPTED, _FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_FAILED


class Payloads(ABC):
    def __init__(self, fitted: bool) -> None:
        self.fitted = fitted
        self.relay_closed = False
        self.interval_s = 0.0
        self.remaining = 0.0
        """The pictures still to take. Infinite in an endless capture."""
        self.pictures = 0
        self._shot_s = -math.inf

    @property
    def level(self) -> int:
        """The level really running. A relay has no levels, and counts as the lowest."""
        if not self.remaining:
            return int(self.relay_closed)
        return min(TOP_LEVEL, max(1, round(_LEVEL_1_INTERVAL_S / self.interval_s)))

    def capture(self, interval_s: float, count: float = math.inf) -> None:
        """Start the camera, as a command, the pilot or a mission does."""
        self.interval_s, self.remaining = interval_s, count

    def stop(self) -> None:
        self.interval_s = self.remaining = 0

    def shoot(self, uptime_s: float) -> list[Message]:
        """Take the pictures that are due, and return the messages that tell of them."""
        if not 0 <= uptime_s - self._shot_s <= self.interval_s + 1:  # The series starts now.
            self._shot_s = uptime_s - self.interval_s
        told = []
        while self.remaining and self._shot_s + self.interval_s <= uptime_s + 1e-9:
            self._shot_s += self.interval_s
            self.pictures, self.remaining = self.pictures + 1, self.remaining - 1
            told.append(self._picture(self._shot_s))
        return told

    def statuses(self, uptime_ms: int) -> list[Message]:
        return []

    @abstractmethod
    def obey(self, command: Message) -> int:
        """Return the command's MAV_RESULT."""

    @abstractmethod
    def _picture(self, uptime_s: float) -> Message: ...


class ArdupilotPayloads(Payloads):
    def statuses(self, uptime_ms: int) -> list[Message]:
        status = 2 * (0 < self.remaining < math.inf)  # Idle in an endless capture.
        camera = mavlink.MAVLink_camera_capture_status_message(
            uptime_ms, status, 0, self.interval_s, 0, math.nan, self.pictures
        )
        relay = mavlink.MAVLink_relay_status_message(uptime_ms, int(self.relay_closed), int(self.fitted))
        return [camera, relay] if self.fitted else [relay]

    def obey(self, command: Message) -> int:
        match command.command:
            case mavlink.MAV_CMD_IMAGE_STOP_CAPTURE:
                self.stop()
            case mavlink.MAV_CMD_IMAGE_START_CAPTURE if self.fitted and command.param2 > 0:
                self.capture(command.param2, command.param3 or math.inf)
            case mavlink.MAV_CMD_DO_SET_RELAY if self.fitted and command.param1 == 0:
                self.relay_closed = command.param2 == 1
            case mavlink.MAV_CMD_IMAGE_START_CAPTURE | mavlink.MAV_CMD_DO_SET_RELAY:
                return int(_FAILED)
            case _:
                return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return int(_ACCEPTED)

    def _picture(self, uptime_s: float) -> Message:
        number = self.pictures % 2**16
        return mavlink.MAVLink_camera_feedback_message(round(uptime_s * 1e6), 0, 0, number, *[0] * 9)


class Px4Payloads(Payloads):
    def __init__(self, fitted: bool) -> None:
        super().__init__(fitted)
        self.trig_interval_ms = 670.0
        """The TRIG_INTERVAL parameter."""

    def obey(self, command: Message) -> int:
        match command.command:
            case mavlink.MAV_CMD_DO_SET_CAM_TRIGG_INTERVAL if self.fitted:
                if command.param1 > 0:
                    self.trig_interval_ms = command.param1
            case mavlink.MAV_CMD_DO_TRIGGER_CONTROL if self.fitted:
                if command.param1 != 1 or command.param3 == 1:
                    self.stop()
                elif not self.remaining:  # A trigger that runs keeps its interval.
                    self.capture(self.trig_interval_ms / 1000)
            case _:
                return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return int(_ACCEPTED)

    def _picture(self, uptime_s: float) -> Message:
        return mavlink.MAVLink_camera_trigger_message(round(uptime_s * 1e6), self.pictures)
