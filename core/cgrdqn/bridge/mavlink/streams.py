"""The messages that the bridge needs: when to ask for them, and what to set where it may not ask."""

from collections.abc import Iterable, Set

from cgrdqn.bridge.mavlink.commands import Allowed
from cgrdqn.bridge.mavlink.profiles import Profile
from cgrdqn.bridge.mavlink.telemetry import POSITION_MESSAGES

FLIGHT_MESSAGES = ("GLOBAL_POSITION_INT", "GPS_RAW_INT", "SYS_STATUS", "EXTENDED_SYS_STATE")
_FIRST_WAIT_S = 0.5
"""Time to hear what is streamed already."""
_OVERDUE_S = 2.5
_LONGEST_WAIT_S = 30


class Requests:
    """Asks one route for each message that it lacks, less and less often. A reboot undoes every request."""

    def __init__(self) -> None:
        self._due: dict[str, tuple[float, float]] = {}
        """By message: when to ask next, and how long to wait after that."""

    def hear(self, kind: str, now_s: float) -> None:
        self._due[kind] = now_s + _OVERDUE_S, _FIRST_WAIT_S

    def restart(self) -> None:
        self._due.clear()

    def due(self, kinds: Iterable[str], now_s: float) -> list[str]:
        asked = []
        for kind in kinds:
            due_s, wait_s = self._due.setdefault(kind, (now_s + _FIRST_WAIT_S, _FIRST_WAIT_S))
            if now_s >= due_s:
                asked.append(kind)
                self._due[kind] = now_s + wait_s, min(2 * wait_s, _LONGEST_WAIT_S)
        return asked


def payload_messages(profile: Profile) -> list[str]:
    """Return the messages that must be streamed to show this profile's payload."""
    has_status = profile.uses(Allowed.IMAGE_START_CAPTURE) or profile.uses(Allowed.VIDEO_START_CAPTURE)
    return ["CAMERA_CAPTURE_STATUS"] * has_status + ["RELAY_STATUS"] * bool(profile.relays)


def missing(heard: Set[str], profile: Profile, *, is_ardupilot: bool, shows_payload: bool) -> list[str]:
    """Return a sentence for each thing that an aircraft does not stream, with what to set."""

    def remedy(message: str, parameter: str) -> str:
        if is_ardupilot:
            return f"Set {parameter} to 2, with the bridge's channel for 1 (from 4.7, MAV2 for SR1)"
        return f"Have the autopilot stream {message} on the bridge's link"

    lacks = []
    if heard.isdisjoint(POSITION_MESSAGES):
        lacks.append(f"no position is streamed. {remedy('GLOBAL_POSITION_INT', 'SR1_POSITION')}")
    if heard.isdisjoint(("SYS_STATUS", "BATTERY_STATUS")):
        lacks.append(f"no battery state is streamed. {remedy('SYS_STATUS', 'SR1_EXT_STAT')}")
    unasked = [] if shows_payload else payload_messages(profile)
    effects = [] if shows_payload else ["nothing shows whether its payload runs"]
    if "EXTENDED_SYS_STATE" not in heard:
        unasked.append("EXTENDED_SYS_STATE")
        effects.append("landings are inferred")
    if unasked:
        how = "a message-intervals file" if is_ardupilot else "your ground station"
        lacks.append(f"{', and '.join(effects)}. Stream {' and '.join(unasked)}, by {how}")
    elif effects:
        lacks.append(effects[0])
    return lacks


def payload_setup(profile: Profile) -> str:
    """Return the parameters that ArduPilot needs before it accepts this profile's commands."""
    if profile.relays:
        relay = min(profile.relays) + 1
        return f"A relay needs RELAY{relay}_FUNCTION 1 and RELAY{relay}_PIN"
    return "A servo camera needs CAM1_TYPE 1, and an output such as SERVO9_FUNCTION 10"
