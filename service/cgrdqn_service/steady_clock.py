"""The service's time: Redis's clock, plus an offset that cancels its steps.

Each process compares that time with its own monotonic clock. The first to find a step changes the offset.
"""

import math
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

_SLACK_MS = 5
_DRIFT = 0.002
"""How fast two clocks may part without a step. NTP slews each by up to 0.05 %, as `converged` does."""
_SLEW_EVERY_MS = 2_000
_AGREE_MS = 2_000
"""Clocks on different hosts agree if they are this close."""
_PATIENCE_MS = 15 * 60_000
"""How long Redis's clock and a replica's must agree that the service is behind, before it jumps to them."""
_MONOTONIC = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # Both count the time spent suspended.


def monotonic_ms() -> float:
    return time.clock_gettime(_MONOTONIC) * 1000


@cache
def host_boot() -> int:
    """Return a number for this boot of the host, whose processes share a monotonic clock. 0 if unknown."""
    try:
        return int(Path("/proc/sys/kernel/random/boot_id").read_text().replace("-", ""), 16)
    except (OSError, ValueError):
        return 0


class Setting(NamedTuple):
    """The offset that all processes share, and when it last changed in each way."""

    offset_ms: int = 0
    corrected_ms: int = 0
    jumped_ms: int = 0
    """A jump is a change across which the time did not run evenly, or may not have."""
    slewed_ms: int = 0


class Seen(NamedTuple):
    """The latest time that a process has vouched for, and how far that was ahead of its host's clock."""

    time_ms: int
    skew_ms: int
    boot: int = 0
    uptime_ms: int = 0
    """The monotonic clock of that boot, at that time."""


class Reading(NamedTuple):
    redis_ms: float
    host_ms: float
    sent_ms: float
    received_ms: float
    """These two are on the monotonic clock."""
    setting: Setting | None
    seen: Seen | None
    boot: int = 0

    @property
    def clocks_agree(self) -> bool:
        return abs(self.redis_ms - self.host_ms) <= _AGREE_MS


class _Belief(NamedTuple):
    """Bounds on the service's time minus the monotonic clock, as of `at_ms`."""

    low_ms: float
    high_ms: float
    at_ms: float
    setting: Setting

    def window_ms(self, sent_ms: float, received_ms: float) -> tuple[float, float]:
        drift_ms = _DRIFT * abs(received_ms - self.at_ms)
        return sent_ms + self.low_ms - drift_ms, received_ms + self.high_ms + drift_ms

    def error_ms(self, time_ms: float, sent_ms: float, received_ms: float) -> float:
        """Return how far a time read between two monotonic instants is from any that was possible."""
        earliest_ms, latest_ms = self.window_ms(sent_ms, received_ms)
        return max(0, earliest_ms - time_ms, time_ms - latest_ms)


class SteadyClock:
    """One process's knowledge of the time. Threads share it, so its state is replaced, never changed."""

    def __init__(self) -> None:
        self._belief: _Belief | None = None
        self._moved = (0.0, -math.inf)
        """By how much the belief was last moved, and at what time."""
        self._agreed_since_ms = math.inf

    @property
    def setting(self) -> Setting | None:
        return self._belief and self._belief.setting

    def now_s(self) -> float:
        """Return the time without asking the store. Before any reading it is the host's."""
        return sum(self.window_ms()) / 2000 if self._belief else time.time()

    def window_ms(self, within_ms: float = 0) -> tuple[int, int]:
        """Return the earliest and latest time from now until `within_ms` later. Empty before any reading."""
        if not (belief := self._belief):
            return 1, 0
        earliest_ms, latest_ms = belief.window_ms(now_ms := monotonic_ms(), now_ms + within_ms)
        return int(earliest_ms - _SLACK_MS), int(latest_ms + _SLACK_MS)

    def doubt_ms(self, time_ms: int, sent_ms: float, slot_ms: int) -> float:
        """Return how far a time just read may be from the one by which running leases were given."""
        belief, (moved_ms, when_ms) = self._belief, self._moved
        if not belief or time_ms < belief.setting.jumped_ms + 2 * slot_ms:
            return math.inf
        doubt_ms = belief.error_ms(time_ms, sent_ms, monotonic_ms())
        doubt_ms += moved_ms if time_ms < when_ms + 2 * slot_ms else 0
        return doubt_ms if doubt_ms > _SLACK_MS else 0

    def judged(self, reading: Reading) -> Setting:
        """Return the setting under which the reading gives the right time."""
        belief, (redis_ms, _, sent_ms, received_ms, setting, seen, _) = self._belief, reading
        if not setting or not seen:
            return Setting()
        if (
            not belief
            or setting.jumped_ms != belief.setting.jumped_ms
            or seen.time_ms > belief.window_ms(sent_ms, received_ms)[1] + _SLACK_MS  # This host was paused.
        ):
            return _after_absence(reading, setting, seen)
        # Deferring to another's correction keeps two processes from undoing each other's.
        tolerance_ms = _SLACK_MS if setting.corrected_ms == belief.setting.corrected_ms else _AGREE_MS
        if belief.error_ms(redis_ms + setting.offset_ms, sent_ms, received_ms) <= tolerance_ms:
            return setting
        is_right_again = belief.error_ms(redis_ms, sent_ms, received_ms) <= _SLACK_MS
        time_ms = redis_ms if is_right_again else sum(belief.window_ms(sent_ms, received_ms)) / 2
        return setting._replace(offset_ms=round(time_ms - redis_ms), corrected_ms=round(time_ms))

    def converged(self, reading: Reading, setting: Setting) -> Setting:
        """Return `setting` moved towards Redis's clock, if the host's clock bears that out."""
        if not setting.offset_ms or not reading.clocks_agree:
            self._agreed_since_ms = math.inf
            return setting
        self._agreed_since_ms = min(self._agreed_since_ms, reading.received_ms)
        if setting.offset_ms < -_AGREE_MS and reading.received_ms - self._agreed_since_ms >= _PATIENCE_MS:
            return setting._replace(offset_ms=0, jumped_ms=round(reading.redis_ms))
        time_ms = round(reading.redis_ms + setting.offset_ms)
        if time_ms // _SLEW_EVERY_MS <= setting.slewed_ms // _SLEW_EVERY_MS:
            return setting
        nearer_ms = setting.offset_ms + (1 if setting.offset_ms < 0 else -1)
        return setting._replace(offset_ms=nearer_ms, slewed_ms=time_ms)

    def accept(self, reading: Reading, setting: Setting) -> None:
        """Take in a reading, given the setting that the store now has."""
        time_ms, sent_ms, at_ms = reading.redis_ms + setting.offset_ms, reading.sent_ms, reading.received_ms
        low_ms, high_ms = time_ms - at_ms, time_ms - sent_ms
        if (belief := self._belief) and (error_ms := belief.error_ms(time_ms, sent_ms, at_ms)) > _SLACK_MS:
            self._moved = (error_ms + at_ms - sent_ms, time_ms)
        elif belief:
            earliest_ms, latest_ms = belief.window_ms(at_ms, at_ms)
            low_ms, high_ms = sorted((max(low_ms, earliest_ms - at_ms), min(high_ms, latest_ms - at_ms)))
        self._belief = _Belief(low_ms, high_ms, at_ms, setting)


def _after_absence(reading: Reading, setting: Setting, seen: Seen) -> Setting:
    """Return the setting for a process that was not reading the clock when `seen` was written.

    It takes the earliest time that a clock vouches for, since too late a time would age the histories.
    """
    stored_ms, floor_ms = reading.redis_ms + setting.offset_ms, seen.time_ms - _SLACK_MS
    if floor_ms <= stored_ms <= seen.time_ms + _AGREE_MS:
        return setting
    times_ms = [stored_ms, *[reading.redis_ms] * reading.clocks_agree]
    if stored_ms < floor_ms or abs(stored_ms - reading.host_ms) > _AGREE_MS:
        times_ms.append(reading.host_ms + seen.skew_ms)
    if seen.boot and seen.boot == reading.boot:
        times_ms.append(seen.time_ms + reading.received_ms - seen.uptime_ms)
    time_ms = min((each for each in times_ms if each >= floor_ms), default=seen.time_ms)
    if stored_ms >= floor_ms and stored_ms - time_ms <= _AGREE_MS:
        return setting
    return setting._replace(offset_ms=round(time_ms - reading.redis_ms), jumped_ms=round(time_ms))
