"""The only commands that the bridge can ever send, besides its requests for telemetry.

Servo and actuator commands are not here: nothing tells us that an output is not a control surface or a motor.
A relay may work an ignition or a parachute, so each must be named by the operator as well as by a profile.
"""

from collections.abc import Set
from enum import IntEnum
from typing import NamedTuple

from cgrdqn.errors import InputError

_MAX_PARAMETER = 1e6


class Allowed(IntEnum):
    DO_SET_RELAY = 181
    DO_SET_CAM_TRIGG_INTERVAL = 214
    IMAGE_START_CAPTURE = 2000
    IMAGE_STOP_CAPTURE = 2001
    DO_TRIGGER_CONTROL = 2003
    VIDEO_START_CAPTURE = 2500
    VIDEO_STOP_CAPTURE = 2501
    VIDEO_START_STREAMING = 2502
    VIDEO_STOP_STREAMING = 2503


class Command(NamedTuple):
    id: int
    params: tuple[float, ...]
    """COMMAND_LONG's seven parameters."""


def not_allowed(name: object) -> str:
    return f"{name!r:.40} is not a payload command. Allowed: {', '.join(Allowed.__members__)}"


def check(command: Command, relays: Set[int]) -> None:
    if command.id not in set(Allowed):
        raise InputError(not_allowed(command.id))
    if len(command.params) != 7 or not all(abs(value) <= _MAX_PARAMETER for value in command.params):
        raise InputError(f"a command's parameters must be numbers within {_MAX_PARAMETER:,.0f} of 0")
    if command.id == Allowed.DO_SET_RELAY:
        relay, setting = command.params[:2]
        if setting not in (0, 1):
            raise InputError("a relay can be set only to 0 or 1")
        if relay not in relays:
            raise InputError(
                f"relay {relay:g} could work an ignition or a parachute. "
                f"If it powers only the payload, on every aircraft concerned, add --allow-relay {relay:g}"
            )
