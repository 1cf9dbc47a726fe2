"""One aircraft: its telemetry, its leases and its payload, which the bridge switches or only watches."""

import math
from collections import defaultdict
from collections.abc import Callable

from cgrdqn.agent.leases import Leases
from cgrdqn.bridge.mavlink.framing import Message, is_version_1
from cgrdqn.bridge.mavlink.links import OWN_SYSTEM, Route, Target
from cgrdqn.bridge.mavlink.payload import Payload, observed_level
from cgrdqn.bridge.mavlink.profiles import Profile
from cgrdqn.bridge.mavlink.telemetry import FRESH_S, Fix, Telemetry
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.protocol.reports import RelayedReply, RelayedReport

LOST_AFTER_S = 5


class Aircraft:
    def __init__(self, name: str, heartbeat: Message, profile: Profile, switched: bool) -> None:
        self.id, self.system, self.profile = name, int(heartbeat.get_srcSystem()), profile
        self.unit_power_w = profile.unit_power_w
        self.telemetry = Telemetry(heartbeat.get_srcComponent())
        self.payload = Payload(profile) if switched else None
        self.route: Route | None = None
        self._other_sender_s = math.inf
        self.leases = Leases()
        self._reasons: list[tuple[float, float, str]] = []
        self.released = False
        """Whether an operator has declared it off since it was lost, which frees its place."""
        self.reports = self.commands_sent = 0
        self.flown_s: defaultdict[tuple[int, str], float] = defaultdict(float)
        """Time aloft with a fix, by scheduled level and reason."""
        self._component = profile.component or self.telemetry.component
        self._version_1 = True
        self._observed, self._observed_s = 0, -math.inf

    def take_message(self, message: Message, now_s: float) -> None:
        kind, telemetry, payload = message.get_type(), self.telemetry, self.payload
        was_lost, reboots = self.is_lost(now_s), telemetry.reboots
        telemetry.take(message, now_s)
        if (was_lost and not self.is_lost(now_s)) or telemetry.reboots > reboots:
            self.released, self._observed_s = False, -math.inf
            if payload:
                payload.assume_on()
        if message.get_srcComponent() != self._component:
            return
        self._version_1 = is_version_1(message)
        if kind == "COMMAND_ACK" and payload and message.target_system in (0, OWN_SYSTEM):
            payload.take_answer(message, now_s)
        elif kind in ("RELAY_STATUS", "CAMERA_CAPTURE_STATUS"):
            level = observed_level(self.profile, message, payload.acknowledged if payload else None)
            if level is not None:
                self._observed, self._observed_s = level, now_s
                if payload:
                    payload.take_observation(level, now_s)

    def accepts_route(self, route: Route | None, now_s: float) -> bool:
        """Return whether to accept messages from `route`.

        A lost aircraft moves to a new route. But not if it may be on and has a twin (another sender with its
        system id): the twin would acknowledge the off, and free the place of a payload that is still on.
        """
        if route == self.route:
            return True
        self._other_sender_s = min(self._other_sender_s, now_s)
        if self.is_lost(now_s) and (self.released or not (self.has_twin and self.ceiling)):
            self.route, self._other_sender_s = route, math.inf
        return route == self.route

    @property
    def has_twin(self) -> bool:
        """Whether a second sender has used this system id while this aircraft was still heard."""
        return self._other_sender_s < self.telemetry.heard_s

    @property
    def ceiling(self) -> int:
        return self.payload.ceiling if self.payload else 0

    def accept_leases(self, reply: RelayedReply, sent_s: float, now_s: float) -> None:
        self.reports += 1
        self.leases.accept(reply, sent_s, now_s)
        self._reasons = [
            (now_s + lease.starts_in_ms / 1000, sent_s + lease.ends_in_ms / 1000, lease.reason)
            for lease in reply.leases
        ]
        if self.is_lost(now_s) and any(lease.reason == "released" for lease in reply.leases):
            self.released = True
            if self.payload:
                self.payload.release()

    def is_lost(self, now_s: float) -> bool:
        return now_s - self.telemetry.heard_s > LOST_AFTER_S

    def aloft(self, now_s: float) -> Fix | None:
        """Return its fix if it is flying and not lost, and so can be scheduled."""
        return self.telemetry.fix(now_s) if self.telemetry.flying and not self.is_lost(now_s) else None

    def wanted(self, now_s: float) -> int:
        level = self.leases.level_at(now_s)
        return level if level and self.aloft(now_s) else 0

    def reason(self, now_s: float) -> str:
        """Return the schedule's reason for its level. Only for an aircraft that is aloft."""
        reason = next((why for start_s, end_s, why in self._reasons if start_s <= now_s < end_s), "no_lease")
        return "just_took_off" if reason == "no_position" else reason

    def drive(self, wanted: int, has_room: Callable[[int], bool], now_s: float) -> None:
        if not (self.payload and self.route) or self.released:
            return
        if due := self.payload.command_due(wanted, has_room, now_s):
            target = Target(self.system, self._component, self._version_1)
            self.route.link.command(self.route.peer, target, *due)
            self.commands_sent += 1

    def report(self, boot: int, seq: int, now_s: float, *, leaving: bool = False) -> RelayedReport:
        observed = self._observed if now_s - self._observed_s <= FRESH_S else None
        if self.payload:
            level = self.payload.ceiling
        else:  # A watched payload ignores the schedule, so the totals must show no saving.
            level = TOP_LEVEL * self.telemetry.flying if observed is None else observed
        fix = self.aloft(now_s)
        return RelayedReport(
            drone=self.id,
            boot=boot,
            seq=seq,
            **(fix._asdict() if fix else {}),
            battery_pct=self.telemetry.battery_pct,
            load=self.telemetry.load(now_s),
            sensors=self.profile.sensors,
            unit_power_w=self.unit_power_w,
            level=level,
            acknowledged_level=self.payload.acknowledged if self.payload else None,
            observed_level=observed,
            lost=self.is_lost(now_s) or (leaving and self.ceiling > 0),
            switched=self.payload is not None,
        )
