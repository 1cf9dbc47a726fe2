"""What an aircraft's own telemetry shows of its payload: relay states, capture status and pictures taken."""

import math
from typing import NamedTuple

from cgrdqn.bridge.mavlink.commands import Allowed
from cgrdqn.bridge.mavlink.framing import Message
from cgrdqn.bridge.mavlink.profiles import LEVELS, Profile
from cgrdqn.bridge.mavlink.telemetry import FRESH_S
from cgrdqn.model.settings import TOP_LEVEL

_PICTURE_FIELDS = {
    "CAMERA_FEEDBACK": ("img_idx", "time_usec", 1e-6),
    "CAMERA_TRIGGER": ("seq", "time_usec", 1e-6),
    "CAMERA_IMAGE_CAPTURED": ("image_index", "time_boot_ms", 1e-3),
}
"""For each message that tells of a picture: its number, its time, and that time's unit in seconds."""
PAYLOAD_MESSAGES = {"RELAY_STATUS", "CAMERA_CAPTURE_STATUS", *_PICTURE_FIELDS}
_INTERVAL_RUNNING = (2, 3)
_TOLERANCE = 1.2
"""Intervals within this factor of each other are the same."""
_LONGEST_INTERVAL_S = 30
"""Pictures further apart are single shots."""
_USUAL_INTERVAL_S = 2
_IN_FLIGHT_S = 1
"""How long after a stop the last picture may be reported."""


class Seen(NamedTuple):
    """The levels between which a payload is running. They differ if its interval is no level's."""

    at_least: int
    at_most: int


OFF = Seen(0, 0)


class _Picture(NamedTuple):
    arrived_s: float
    number: int
    taken_s: float
    interval_s: float
    """Since the picture before. Infinite for a first or single one."""


class _Status(NamedTuple):
    arrived_s: float
    changed_s: float
    message: Message
    from_ardupilot: bool


class Observer:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._intervals_s = profile, profile.intervals_s
        self._relays: tuple[float, Message] = -math.inf, None
        self._statuses: dict[int, _Status] = {}
        self._pictures: dict[tuple[int, str, int], _Picture] = {}
        self._shot_s = -math.inf
        """When a picture was last heard of, by any message."""
        self._commanded_s = -math.inf

    def take(self, message: Message, now_s: float, *, from_ardupilot: bool) -> None:
        kind, component = message.get_type(), message.get_srcComponent()
        if kind == "RELAY_STATUS":
            self._relays = now_s, message
        elif kind == "CAMERA_CAPTURE_STATUS":
            before = self._statuses.get(component)
            if before and message.image_count != before.message.image_count:
                self._shot_s = now_s
            is_same = before and _setting(before.message) == _setting(message)
            changed_s = before.changed_s if before and is_same else now_s
            self._statuses[component] = _Status(now_s, changed_s, message, from_ardupilot)
        elif getattr(message, "capture_result", 1):
            self._take_picture(message, now_s)

    def note_command(self, now_s: float) -> None:
        """Note that a command was accepted, so that earlier messages no longer show the level."""
        self._pictures.clear()
        self._commanded_s = now_s

    def seen(self, acknowledged: int | None, now_s: float) -> Seen | None:
        """Return what the payload is running at, or None if nothing shows it.

        Where several levels look alike, as all of a relay's do, `acknowledged` chooses among them.
        """
        statuses = [each for each in self._statuses.values() if self._is_fresh(each.arrived_s, now_s)]
        on = Seen(acknowledged or TOP_LEVEL, acknowledged or TOP_LEVEL)
        parts = [on if running else OFF for running in (*self._closed(now_s), *self._filming(statuses))]
        if self._profile.takes_stills and (interval_s := self._interval_s(statuses, now_s)) is not None:
            parts.append(OFF if interval_s == math.inf else self._levels_at(interval_s, on))
        return Seen(min(p.at_least for p in parts), max(p.at_most for p in parts)) if parts else None

    def _is_fresh(self, arrived_s: float, now_s: float) -> bool:
        return self._commanded_s < arrived_s and now_s - arrived_s <= FRESH_S

    def _closed(self, now_s: float) -> list[bool]:
        """Return whether any relay of the profile is closed. Empty if unknown."""
        at_s, status = self._relays
        known = [n for n in self._profile.relays if self._is_fresh(at_s, now_s) and status.present >> n & 1]
        return [any(status.on >> n & 1 for n in known)] if known else []

    def _filming(self, statuses: list[_Status]) -> list[bool]:
        cameras = [each for each in statuses if not each.from_ardupilot]  # It always says that video is idle.
        if not (cameras and self._profile.uses(Allowed.VIDEO_START_CAPTURE)):
            return []
        return [any(each.message.video_status for each in cameras)]

    def _interval_s(self, statuses: list[_Status], now_s: float) -> float | None:
        """Return the time between pictures: infinite if the camera is idle, and None if that is unknown."""
        if running := [each.message.image_interval for each in statuses if self._is_running(each)]:
            return min(float(interval_s) if interval_s > 0 else 0 for interval_s in running)
        idle_s = max((each.changed_s for each in statuses), default=-math.inf) + _IN_FLIGHT_S
        recent_s = [
            each.interval_s
            for each in self._pictures.values()
            if each.arrived_s > idle_s and now_s - each.arrived_s <= _patience_s(each.interval_s)
        ]
        if (interval_s := min(recent_s, default=math.inf)) < math.inf or statuses:
            return interval_s
        if self._shot_s == -math.inf:
            return None
        slowest_s = max(self._intervals_s.values(), default=_USUAL_INTERVAL_S)
        has_stopped = any(each.interval_s < math.inf for each in self._pictures.values())
        is_quiet = now_s - max(self._shot_s, self._commanded_s) > _patience_s(slowest_s)
        return math.inf if has_stopped or is_quiet else None

    def _is_running(self, status: _Status) -> bool:
        """Return whether a status shows an interval capture, whose pictures have not been seen to stop.

        ArduPilot up to 4.6 says idle during an endless capture, and only its interval shows that. It says
        just the same after a counted capture has ended, and then only the count of pictures tells them apart.
        """
        message = status.message
        says_so = message.image_status in _INTERVAL_RUNNING
        if not (says_so or (status.from_ardupilot and message.image_interval > 0)):
            return False
        is_counting = self._shot_s > -math.inf or (message.image_count > 0 and not says_so)
        quiet_s = status.arrived_s - max(self._shot_s, status.changed_s)
        return not (is_counting and quiet_s > _patience_s(message.image_interval))

    def _levels_at(self, interval_s: float, on: Seen) -> Seen:
        if not self._intervals_s:
            return on
        if not interval_s:
            return Seen(1, TOP_LEVEL)
        asked_s = [self._intervals_s.get(level, math.inf) for level in LEVELS]
        reached = [n for n, each_s in enumerate(asked_s, 1) if interval_s <= each_s * _TOLERANCE]
        enough = [n for n, each_s in enumerate(asked_s, 1) if each_s <= interval_s * _TOLERANCE]
        if fitting := set(reached) & set(enough):
            return on if on.at_most in fitting else Seen(max(fitting), max(fitting))
        return Seen(max(reached, default=0), min(enough, default=TOP_LEVEL))

    def _take_picture(self, message: Message, now_s: float) -> None:
        number_field, time_field, unit_s = _PICTURE_FIELDS[message.get_type()]
        number, taken_s = getattr(message, number_field), getattr(message, time_field) * unit_s or now_s
        camera = message.get_srcComponent(), message.get_type(), getattr(message, "cam_idx", 0)
        interval_s = math.inf
        if last := self._pictures.get(camera):
            if -FRESH_S < taken_s - last.taken_s <= 0:  # A copy, by another link.
                return
            # The pictures' numbers count those whose messages were lost.
            interval_s = (taken_s - last.taken_s) / max(1, number - last.number)
        is_series = 0 < interval_s <= _LONGEST_INTERVAL_S
        self._pictures[camera] = _Picture(now_s, number, taken_s, interval_s if is_series else math.inf)
        self._shot_s = now_s


def _setting(status: Message) -> tuple[bool, float]:
    return status.image_status in _INTERVAL_RUNNING, max(0, status.image_interval)


def _patience_s(interval_s: float) -> float:
    """Return how long a camera may go without a picture before it has stopped, allowing for lost messages."""
    return 3 * (interval_s if interval_s > 0 else _USUAL_INTERVAL_S) + _IN_FLIGHT_S
