"""The routes by which one system id is heard: one aircraft's several radios, or a twin that shares its id."""

import math
from dataclasses import dataclass, field

from cgrdqn.bridge.mavlink.framing import Message
from cgrdqn.bridge.mavlink.links import Route
from cgrdqn.bridge.mavlink.streams import Requests
from cgrdqn.bridge.mavlink.telemetry import FRESH_S, has_position

_QUIET_S = 1.5
"""After this long a route gives way to another of the same aircraft."""
_LAG_S = 3
"""How much later one radio may deliver than another."""
_SAME_PLACE_M = 2
_SPEED_CHANGE_M_S = 2
_M_PER_UNIT = 111_320e-7
_MAX_ROUTES = 8


@dataclass
class _Sender:
    first_heard_s: float
    heard_s: float
    requests: Requests = field(default_factory=Requests)
    position: Message = None
    position_s: float = -math.inf
    is_same: bool | None = None
    """Whether it is the main route's aircraft. None until both have given a position at about one time."""


class Routes:
    """Telemetry is taken from the main route. Another takes over once it is known to be the same aircraft."""

    def __init__(self) -> None:
        self.main: Route | None = None
        self._senders: dict[Route | None, _Sender] = {}

    def hear(self, route: Route | None, message: Message, now_s: float) -> None:
        """Note a message of the autopilot's."""
        if not self._senders:
            self.main = route
        if route not in self._senders:
            if len(self._senders) >= _MAX_ROUTES:
                others = (each for each in self._senders if each != self.main)
                del self._senders[min(others, key=lambda each: self._senders[each].heard_s)]
            self._senders[route] = _Sender(now_s, now_s, is_same=route == self.main or None)
        sender, main = self._senders[route], self._senders[self.main]
        sender.heard_s = now_s
        if message.get_type() == "GLOBAL_POSITION_INT" and has_position(message):
            sender.position, sender.position_s = message, now_s
            if sender is not main and now_s - main.position_s <= FRESH_S:
                sender.is_same = _agree(main.position, message, now_s - main.position_s)
        behind_s = max(now_s - main.heard_s, sender.position_s - main.position_s)
        if sender.is_same and behind_s > _QUIET_S:
            self.main = route

    def move_to(self, route: Route | None) -> None:
        """Take whatever sends on `route` for the aircraft."""
        for each, sender in self._senders.items():
            sender.is_same = each == route or None
        self.main = route

    def is_foreign(self, route: Route | None) -> bool:
        """Return whether an autopilot sends on `route` that is not known to be this aircraft's."""
        return route in self._senders and not self._senders[route].is_same

    def is_twin(self, route: Route | None) -> bool:
        return route in self._senders and self._senders[route].is_same is False

    def gives_position(self, route: Route | None) -> bool:
        """Return whether `route` has given a position since the main one had time to."""
        return self._senders[route].position_s > self._senders[self.main].first_heard_s + _LAG_S

    @property
    def may_have_twin(self) -> bool:
        """Whether a sender not known to be this aircraft was heard while this aircraft still was."""
        heard_s = self._senders[self.main].heard_s
        return any(not each.is_same and each.first_heard_s < heard_s for each in self._senders.values())

    def requests(self, route: Route | None) -> Requests | None:
        return self._senders[route].requests if route in self._senders else None

    def for_command(self, attempt: int, now_s: float) -> Route | None:
        """Return the route for an attempt. Retries take turns, since a radio may fail in one direction."""
        others = [route for route in self.live(now_s) if route != self.main and not self.is_foreign(route)]
        return [self.main, *others][attempt % (len(others) + 1)]

    def live(self, now_s: float) -> list[Route]:
        """Return the routes that are still heard, but for a twin's."""
        heard = (route for route, sender in self._senders.items() if now_s - sender.heard_s <= FRESH_S)
        return [route for route in heard if route and not self.is_twin(route)]


def _agree(one: Message, other: Message, between_s: float) -> bool:
    """Return whether two positions, which arrived `between_s` apart, have one aircraft's clock and track."""
    elapsed_s = (other.time_boot_ms - one.time_boot_ms) / 1000
    apart_m = math.hypot(
        (other.lat - one.lat) * _M_PER_UNIT,
        math.remainder(other.lon - one.lon, 360e7) * _M_PER_UNIT * math.cos(math.radians(one.lat / 1e7)),
        (other.alt - one.alt) / 1000,
    )
    speed_m_s = max(math.hypot(each.vx, each.vy, each.vz) for each in (one, other)) / 100
    reach_m = _SAME_PLACE_M + (speed_m_s + _SPEED_CHANGE_M_S) * abs(elapsed_s)
    return bool(abs(elapsed_s - between_s) <= _LAG_S and apart_m <= reach_m)
