"""Switches one payload over a lossy link, and tracks the highest level that it may be running."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

from cgrdqn.bridge.mavlink.commands import Allowed, Command
from cgrdqn.bridge.mavlink.framing import Message, mavlink
from cgrdqn.bridge.mavlink.profiles import Profile
from cgrdqn.model.settings import TOP_LEVEL

RETRY_S = 0.25
_QUICK_TRIES = 8
_SLOW_RETRY_S = 1
ANSWER_S = 3
"""An acknowledgement is assumed to come within this long, or never."""
_SETTLE_S = 2
"""After an acknowledgement, telemetry may show the old state for this long."""
_SETTLE_AGAIN_S = 5
"""How often a command is repeated that is accepted but has no effect."""


@dataclass(eq=False)
class _Step:
    """One command, however often it is sent."""

    command: Command
    level: int
    sends: int = 0
    refusals: int = 0


class Payload:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.ceiling = TOP_LEVEL
        """The highest level that may be running. It rises as a command leaves, and falls on an answer."""
        self.acknowledged: int | None = None
        self.refusal: str | None = None
        """The command and its result, if the last answer was a refusal."""
        self.has_answered = False
        self.contradictions = 0
        """How often in a row telemetry has belied an acknowledgement. Till it agrees, none is believed."""
        self._known = False
        """Whether an off has been confirmed since anything else may have switched it."""
        self._target = self._ceiling_before = self._observed = 0
        self._last_answer: bytes | None = None
        self._steps: deque[_Step] = deque()
        self._unanswered: defaultdict[int, deque[tuple[float, _Step]]] = defaultdict(deque)
        self._due_s = self._acknowledged_s = -math.inf

    @property
    def is_unanswered(self) -> bool:
        return bool(self._steps) and self._steps[0].sends - self._steps[0].refusals > _QUICK_TRIES

    def assume_on(self) -> None:
        """Assume the top level. After a reboot or a silence, a relay may be closed or a camera running."""
        self.ceiling, self.acknowledged, self._known = TOP_LEVEL, None, False
        self.contradictions = 0
        self._steps.clear()

    def release(self) -> None:
        self.assume_on()
        self.ceiling = 0

    def command_due(
        self, wanted: int, has_room: Callable[[int], bool], now_s: float
    ) -> tuple[Command, int] | None:
        """Return the command to send now, if any, and how often it has been sent before."""
        # Switch an unknown payload off first: it counts as on, so it would skip the check for room.
        wanted = wanted if self._known else 0
        if wanted > self.ceiling and not has_room(wanted):
            wanted = self.ceiling
        if self._steps and wanted != self._target:
            self._steps.clear()
            self.acknowledged, self._due_s = None, now_s
        if not self._steps:
            if wanted == self.acknowledged or (wanted and now_s < self._due_s):
                return None
            self._steps.extend(_Step(command, wanted) for command in self._profile.commands(wanted))
            self._target, self._ceiling_before, self._due_s = wanted, self.ceiling, now_s
            self.ceiling = max(self.ceiling, wanted)
        if now_s < self._due_s:
            return None
        step = self._steps[0]
        step.sends += 1
        self._awaited(step.command.id, now_s).append((now_s, step))
        self._due_s = now_s + (RETRY_S if step.sends < _QUICK_TRIES else _SLOW_RETRY_S)
        return step.command, step.sends - 1

    def take_answer(self, ack: Message, now_s: float) -> None:
        """Credit a COMMAND_ACK to the oldest unanswered send of its kind.

        It names only the kind, which a relay's on and off share. A late ack of an on must not confirm an off.
        """
        if ack.command not in self._unanswered or ack.result == mavlink.MAV_RESULT_IN_PROGRESS:
            return
        frame, self.has_answered = bytes(ack.get_msgbuf()), True
        is_copy, self._last_answer = frame and frame == self._last_answer, frame  # Frames are numbered.
        if is_copy or not (awaited := self._awaited(ack.command, now_s)):
            return
        _, step = awaited.popleft()
        if not self._steps:
            if step.level and not self.ceiling and ack.result == mavlink.MAV_RESULT_ACCEPTED:
                self.assume_on()  # This on may have arrived after the off that followed it.
        elif step is not self._steps[0]:
            if ack.command == self._steps[0].command.id:
                self._due_s = now_s
        elif ack.result == mavlink.MAV_RESULT_ACCEPTED:
            self._steps.popleft()
            self._due_s, self.refusal = now_s, None
            if not self._steps:
                self.acknowledged = self._target
                self.ceiling = max(self._target, self._observed if self.contradictions else 0)
                self._known, self._acknowledged_s = True, now_s
        else:
            self._refused(step, ack.result, now_s)

    def take_observation(self, level: int, now_s: float) -> None:
        """Believe telemetry over an acknowledgement, since an accepted command may not have taken effect."""
        self._observed = level
        if self._steps or self.acknowledged is None:
            return
        if level == self.acknowledged:
            self.ceiling, self.contradictions = level, 0
        elif now_s >= self._acknowledged_s + (_SETTLE_AGAIN_S if self.contradictions else _SETTLE_S):
            contradictions = self.contradictions + 1
            if level > self.acknowledged:
                self.assume_on()
            self.acknowledged, self.contradictions = None, contradictions

    def confirmed(self, observed: int | None, now_s: float) -> int:
        """Return the level at which it is confirmed to run: by telemetry, or else by its acknowledgement."""
        if self.contradictions or (observed is not None and now_s >= self._acknowledged_s + _SETTLE_S):
            return observed or 0
        return self.acknowledged or 0

    def _refused(self, step: _Step, result: int, now_s: float) -> None:
        named = mavlink.enums["MAV_RESULT"].get(result)
        reason = named.name.removeprefix("MAV_RESULT_") if named else result
        self.refusal = f"{Allowed(step.command.id).name}: {reason}"
        step.refusals += 1
        is_first = len(self._steps) == len(self._profile.by_level[self._target])
        if self._target and is_first and step.refusals == step.sends:  # Every send was refused.
            self._steps.clear()
            self.ceiling, self._due_s = self._ceiling_before, now_s + _SLOW_RETRY_S
        elif not self._target:
            self._steps.rotate(-1)  # Try the other off commands before this one again.

    def _awaited(self, kind: int, now_s: float) -> deque[tuple[float, _Step]]:
        awaited = self._unanswered[kind]
        while awaited and awaited[0][0] < now_s - ANSWER_S:
            awaited.popleft()
        return awaited
