"""Every aircraft heard: passes each its messages, switches its payload, and logs what changes."""

import math
from collections.abc import Callable, Iterable
from functools import partial

from cgrdqn.bridge.aircraft import Aircraft
from cgrdqn.bridge.choices import Choices
from cgrdqn.bridge.limiter import Limiter
from cgrdqn.bridge.mavlink.framing import LinkStats, Message, mavlink
from cgrdqn.bridge.mavlink.links import Route
from cgrdqn.bridge.mavlink.payload import Payload
from cgrdqn.bridge.mavlink.profiles import BY_AUTOPILOT, load_profile
from cgrdqn.bridge.mavlink.streams import payload_setup
from cgrdqn.bridge.mavlink.telemetry import has_position, is_drone
from cgrdqn.protocol.fleets import FleetStatus
from cgrdqn.protocol.reports import HeardDrone

_STREAMS_WITHIN_S = 10


class Registry:
    def __init__(self, choices: Choices, tell: Callable[[float, str], None]) -> None:
        self.by_system: dict[int, Aircraft] = {}
        self.limiter, self.stats = Limiter(), LinkStats()
        self.others: dict[tuple[int, int], str] = {}
        """The MAV_TYPE of each sender that is not a drone, by system and component."""
        self.tell, self.choices = tell, choices
        self._defaults = {autopilot: load_profile(name, None) for autopilot, name in BY_AUTOPILOT.items()}
        self._told: dict[tuple[str, str], str] = {}
        self._placed: set[tuple[int, int]] = set()
        """The systems and components that have sent a position."""
        self._advise_s: dict[int, float] = {}
        """When to say what each system does not stream."""

    def take(self, message: Message, route: Route | None, now_s: float) -> None:
        system, component = message.get_srcSystem(), message.get_srcComponent()
        aircraft = self.by_system.get(system)
        if has_position(message):
            self._placed.add((system, component))
        if message.get_type() == "HEARTBEAT":
            if not is_drone(message):
                kind = mavlink.enums["MAV_TYPE"].get(message.type)
                name = kind.name.removeprefix("MAV_TYPE_").lower() if kind else "other"
                self.others[system, component] = name
                if aircraft and component == aircraft.telemetry.component:
                    return  # Some gimbals and radios borrow their autopilot's ids.
            elif not aircraft or self._rank(system, component) > self._rank(
                system, aircraft.telemetry.component
            ):
                aircraft = self._add(message, now_s)
        if aircraft:
            aircraft.take_message(message, route, now_s)
            if aircraft.routes.is_twin(route):
                self._say(aircraft, "route", "a second sender uses its system id, and is ignored", now_s)

    def _rank(self, system: int, component: int) -> tuple[bool, bool]:
        """Return how likely a component is to be the autopilot. A companion computer may claim to be one."""
        return (system, component) in self._placed, component == mavlink.MAV_COMP_ID_AUTOPILOT1

    @property
    def has_unreported_on(self) -> bool:
        return any(aircraft.ceiling > aircraft.reported_level for aircraft in self.by_system.values())

    def take_over(self, heard: Iterable[HeardDrone]) -> None:
        if self.choices.switched:
            self.limiter.take_over(heard)
        for name in self.limiter.left_on:
            self.tell(0, f"{name}: may have been left on, so it holds a place until it is heard or released")

    def switch(self, fleet: FleetStatus | None, now_s: float) -> None:
        """Send the commands that are due. With no `fleet`, switch every payload off."""
        for aircraft in self.by_system.values():
            if fleet and aircraft.payload:
                limits = fleet.limits_in_force or fleet.spec.limits
                has_room = partial(self.limiter.has_room, limits, fleet.spec.sensing, aircraft.id)
                aircraft.drive(aircraft.wanted(now_s), has_room, now_s)
            else:
                aircraft.drive(0, lambda _: False, now_s)

    def note(self, for_s: float, now_s: float) -> None:
        """Add `for_s` of flight at the present levels, and log what has changed."""
        for aircraft in self.by_system.values():
            level, payload = aircraft.wanted(now_s), aircraft.payload
            if aircraft.aloft(now_s):
                aircraft.logbook.flown_s[level, aircraft.reason(now_s)] += for_s
            aircraft.logbook.ran_s[aircraft.running(now_s)] += for_s
            verb = "scheduled" if payload else "would be"
            state = f"{verb} at level {level}" if level else f"{verb} off"
            self._say(aircraft, "level", state, now_s, not level)
            state = "released" if aircraft.released else "lost" if aircraft.is_lost(now_s) else "heard again"
            self._say(aircraft, "link", state, now_s, state == "heard again")
            if payload and not aircraft.is_lost(now_s):
                self._note_answers(aircraft, payload, now_s)
            if now_s >= self._advise_s.get(aircraft.system, math.inf):
                del self._advise_s[aircraft.system]
                for lack in aircraft.missing:
                    self.tell(now_s, f"{aircraft.id}: {lack}")

    def _note_answers(self, aircraft: Aircraft, payload: Payload, now_s: float) -> None:
        if payload.refusal:
            self._say(aircraft, "refusal", f"refused {payload.refusal}", now_s)
            if aircraft.is_ardupilot and payload.refusal.endswith(("FAILED", "UNSUPPORTED")):
                self._say(aircraft, "setup", payload_setup(aircraft.profile), now_s)
        mute = payload.is_unanswered
        state = "not answering commands, so it holds a place" if mute else "answering again"
        self._say(aircraft, "answers", state, now_s, not mute)
        if mute and aircraft.is_ardupilot and not payload.has_answered:
            remedy = "If SYSID_ENFORCE is 1, give its SYSID_MYGCS as --system-id"
            self._say(aircraft, "sender", f"has never answered. {remedy}", now_s)
        belied = payload.contradictions > 1
        state = "accepts commands, but its telemetry shows no effect" if belied else "obeying again"
        self._say(aircraft, "effect", state, now_s, not belied)

    def _add(self, heartbeat: Message, now_s: float) -> Aircraft:
        """Follow the sender of `heartbeat`, in place of any other component of its system."""
        aircraft = self._new_aircraft(heartbeat, now_s)
        if earlier := self.by_system.get(aircraft.system):
            aircraft.logbook = earlier.logbook
        self.by_system[aircraft.system] = aircraft
        self._advise_s[aircraft.system] = now_s + _STREAMS_WITHIN_S
        self.limiter.add(aircraft)
        return aircraft

    def _new_aircraft(self, heartbeat: Message, now_s: float) -> Aircraft:
        system, choices = heartbeat.get_srcSystem(), self.choices
        profile = choices.profiles.get(system) or self._defaults.get(heartbeat.autopilot)
        name, switched = choices.names.get(system, f"mav{system}"), system in choices.switched
        if switched and not profile:
            self.tell(now_s, f"{name}: neither ArduPilot nor PX4, so it needs a --profile to be switched")
        switched = switched and profile is not None
        mode = "to be switched" if switched else "only watched"
        self.tell(
            now_s, f"{name}: heard as system {system}, component {heartbeat.get_srcComponent()}, {mode}"
        )
        profile = profile or self._defaults[mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA]
        return Aircraft(name, heartbeat, profile, switched)

    def _say(self, aircraft: Aircraft, topic: str, text: str, now_s: float, usual: bool = False) -> None:
        """Log `text` if it changed. With `usual`, not the first time."""
        if text != self._told.get((aircraft.id, topic), text if usual else None):
            self._told[aircraft.id, topic] = text
            self.tell(now_s, f"{aircraft.id}: {text}")
