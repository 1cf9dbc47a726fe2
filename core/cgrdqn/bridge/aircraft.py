"""One aircraft: its telemetry, its leases and its payload, which the bridge switches or only watches."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from cgrdqn.agent.leases import Leases
from cgrdqn.bridge.mavlink.framing import Message, is_version_1, mavlink
from cgrdqn.bridge.mavlink.links import OWN_COMPONENT, Route, Target
from cgrdqn.bridge.mavlink.observation import PAYLOAD_MESSAGES, Observer, Seen
from cgrdqn.bridge.mavlink.payload import Payload
from cgrdqn.bridge.mavlink.profiles import Profile
from cgrdqn.bridge.mavlink.routes import Routes
from cgrdqn.bridge.mavlink.streams import FLIGHT_MESSAGES, missing, payload_messages
from cgrdqn.bridge.mavlink.telemetry import Fix, Telemetry
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.protocol.reports import RelayedReply, RelayedReport

LOST_AFTER_S = 5
_CAMERAS = range(mavlink.MAV_COMP_ID_CAMERA, mavlink.MAV_COMP_ID_CAMERA6 + 1)


@dataclass
class Logbook:
    reports: int = 0
    commands_sent: int = 0
    flown_s: defaultdict[tuple[int, str], float] = field(default_factory=lambda: defaultdict(float))
    """Time aloft with a fix, by scheduled level and reason."""
    ran_s: defaultdict[Seen, float] = field(default_factory=lambda: defaultdict(float))
    """Time by the level that was confirmed, and the highest that may have run."""


class Aircraft:
    def __init__(self, name: str, heartbeat: Message, profile: Profile, switched: bool) -> None:
        self.id, self.system, self.profile = name, int(heartbeat.get_srcSystem()), profile
        self.unit_power_w = profile.unit_power_w
        self.is_ardupilot = heartbeat.autopilot == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
        self.telemetry = Telemetry(heartbeat.get_srcComponent())
        self.payload = Payload(profile) if switched else None
        self.routes, self.leases, self.logbook = Routes(), Leases(), Logbook()
        self._reasons: list[tuple[float, float, str]] = []
        self.released = False
        """Whether an operator has declared it off since it was lost, which frees its place."""
        self.reported_level = 0
        self._component = profile.component or self.telemetry.component
        self._version_1 = is_version_1(heartbeat)
        self._observer, self._has_shown_payload = Observer(profile), False
        self._commanded_by: Route | None = None

    def take_message(self, message: Message, route: Route | None, now_s: float) -> None:
        kind, component = message.get_type(), message.get_srcComponent()
        is_autopilots = component == self.telemetry.component
        if is_autopilots:
            self._follow(route, message, now_s)
        if requests := self.routes.requests(route):
            requests.hear(kind, now_s)
        if self.routes.is_foreign(route):
            return
        if route == self.routes.main or not is_autopilots:
            was_lost, reboots = self.is_lost(now_s), self.telemetry.reboots
            self.telemetry.take(message, now_s)
            if (was_lost and not self.is_lost(now_s)) or self.telemetry.reboots > reboots:
                self._start_afresh()
        if component == self._component:
            self._version_1 = is_version_1(message)
            if kind == "COMMAND_ACK" and route == self._commanded_by:
                self._take_answer(message, now_s)
        is_payloads = component == self._component or (component in _CAMERAS and not self.profile.component)
        if kind in PAYLOAD_MESSAGES and is_payloads:
            self._observer.take(message, now_s, from_ardupilot=self.is_ardupilot and is_autopilots)
            self._has_shown_payload |= self._seen(now_s) is not None

    def _follow(self, route: Route | None, message: Message, now_s: float) -> None:
        """Note the route, and move to it if the aircraft is lost or has no position by its own.

        But not if it may be on and may have a twin (another sender with its system id): the twin would
        acknowledge the off, and free the place of a payload that is still on.
        """
        routes = self.routes
        routes.hear(route, message, now_s)
        if not routes.is_foreign(route):
            return
        may_move = self.is_lost(now_s) and (self.released or not (routes.may_have_twin and self.ceiling))
        if may_move or (not self.telemetry.first_fix and routes.gives_position(route)):
            routes.move_to(route)
            self._start_afresh()

    def _start_afresh(self) -> None:
        """Forget what was known of the payload and the streams, as after a reboot or a silence."""
        self.released, self._observer = False, Observer(self.profile)
        if requests := self.routes.requests(self.routes.main):
            requests.restart()
        if self.payload:
            self.payload.assume_on()

    def _take_answer(self, ack: Message, now_s: float) -> None:
        if not (self.payload and self._commanded_by):
            return
        own_system, before = self._commanded_by.link.own_system, self.payload.acknowledged
        if ack.target_system in (0, own_system) and ack.target_component in (0, OWN_COMPONENT):
            self.payload.take_answer(ack, now_s)
            if self.payload.acknowledged != before:
                self._observer.note_command(now_s)

    @property
    def ceiling(self) -> int:
        return self.payload.ceiling if self.payload else 0

    @property
    def missing(self) -> list[str]:
        """A sentence for each thing that it has never streamed."""
        is_confirmed_by_answers = self.payload is not None and not payload_messages(self.profile)
        heard, shown = self.telemetry.kinds_heard, self._has_shown_payload or is_confirmed_by_answers
        return missing(heard, self.profile, is_ardupilot=self.is_ardupilot, shows_payload=shown)

    def accept_leases(self, reply: RelayedReply, sent_s: float, now_s: float) -> None:
        self.logbook.reports += 1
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
        return self.telemetry.fix(now_s) if not self.is_lost(now_s) and self.telemetry.flying else None

    def wanted(self, now_s: float) -> int:
        level = self.leases.level_at(now_s)
        return level if level and self.aloft(now_s) else 0

    def reason(self, now_s: float) -> str:
        """Return the schedule's reason for its level. Only for an aircraft that is aloft."""
        reason = next((why for start_s, end_s, why in self._reasons if start_s <= now_s < end_s), "no_lease")
        return "just_took_off" if reason == "no_position" else reason

    def running(self, now_s: float) -> Seen:
        """Return the level at which it is confirmed to be sensing, and the highest that may draw power."""
        seen = self._seen(now_s)
        if self.payload:
            confirmed = self.payload.confirmed(seen.at_least if seen else None, now_s)
            most = self.payload.ceiling
        elif seen:
            confirmed, most = seen
        else:  # A watched payload ignores the schedule, so the totals must show no saving.
            confirmed, most = 0, TOP_LEVEL * (not self.is_lost(now_s) and self.telemetry.flying)
        return Seen(min(confirmed, most) if self.aloft(now_s) else 0, most)

    def _seen(self, now_s: float) -> Seen | None:
        acknowledged = self.payload.acknowledged if self.payload else None
        return None if self.is_lost(now_s) else self._observer.seen(acknowledged, now_s)

    def drive(self, wanted: int, has_room: Callable[[int], bool], now_s: float) -> None:
        if not self.payload or self.released:
            return
        self._ask_for_streams(now_s)
        if seen := self._seen(now_s):
            self.payload.take_observation(seen.at_most, now_s)
        if due := self.payload.command_due(wanted, has_room, now_s):
            self._commanded_by = self.routes.for_command(due[1], now_s)
            # A lost aircraft is sent only offs, which may reach it by a route whose answers prove nothing.
            unproven = self.routes.live(now_s) if self.is_lost(now_s) else []
            for route in filter(None, {self._commanded_by, *unproven}):
                route.link.command(route.peer, Target(self.system, self._component, self._version_1), *due)
                self.logbook.commands_sent += 1

    def _ask_for_streams(self, now_s: float) -> None:
        senders = dict.fromkeys(FLIGHT_MESSAGES, self.telemetry.component)
        senders |= dict.fromkeys(payload_messages(self.profile), self._component)
        for route in self.routes.live(now_s):
            for kind in requests.due(senders, now_s) if (requests := self.routes.requests(route)) else ():
                route.link.request(route.peer, Target(self.system, senders[kind], self._version_1), kind)

    def report(self, boot: int, seq: int, now_s: float, *, leaving: bool = False) -> RelayedReport:
        fix, seen, running = self.aloft(now_s), self._seen(now_s), self.running(now_s)
        self.reported_level = running.at_most
        return RelayedReport(
            drone=self.id,
            boot=boot,
            seq=seq,
            **(fix._asdict() if fix else {}),
            battery_pct=self.telemetry.battery_pct,
            load=self.telemetry.load(now_s),
            sensors=self.profile.sensors,
            unit_power_w=self.unit_power_w,
            level=running.at_most,
            confirmed_level=running.at_least,
            power_levels=self.profile.power_levels,
            acknowledged_level=self.payload.acknowledged if self.payload else None,
            observed_level=seen.at_most if seen else None,
            lost=self.is_lost(now_s) or (leaving and self.ceiling > 0),
            switched=self.payload is not None,
        )
