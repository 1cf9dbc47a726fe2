"""The world's drones as MAVLink aircraft, each with a UDP socket of its own on loopback."""

import re
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address

import numpy as np

from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats
from cgrdqn.errors import InputError
from cgrdqn.world.world import World
from cgrdqn_drones.autopilot import Autopilot, Faults, Parameters
from cgrdqn_drones.messages import drone_state

MAX_AIRCRAFT = 250
"""System ids are one byte, and the highest belong to ground stations and the bridge."""
_TELEMETRY_S = 0.5


def loopback_address(text: str) -> tuple[str, int]:
    """Return the host and port. Only loopback, so that simulated aircraft never reach a real network."""
    if found := re.fullmatch(r"(?:udp:(?://)?)?([\w.]+):(\d{1,5})", text):
        host, port = "127.0.0.1" if found[1] == "localhost" else found[1], int(found[2])
        with suppress(ValueError):
            if IPv4Address(host).is_loopback and 0 < port < 2**16:
                return host, port
    raise InputError(f"{text}: expected a loopback address and a port, such as 127.0.0.1:14550")


class MavlinkFleet:
    def __init__(self, world: World, to: str, faults: Faults, parameters: Parameters | None = None) -> None:
        if (count := len(world.levels)) > MAX_AIRCRAFT:
            raise InputError(f"the scenario has {count:,} drones, and one link holds {MAX_AIRCRAFT}")
        self._world, self._to, self._loss = world, loopback_address(to), faults.loss
        self._rng = np.random.default_rng([world.seed, 0, 6])
        self.autopilots = [Autopilot(index + 1, faults, self._rng, parameters) for index in range(count)]
        self.peak_active = self.bytes_received = self.datagrams_lost = 0
        self.flown_s = 0.0

    @property
    def levels(self) -> list[int]:
        return [autopilot.level for autopilot in self.autopilots]

    def run(self, done: Callable[[float], bool], monotonic: Callable[[], float] = time.monotonic) -> None:
        """Fly in real time until `done`, given the seconds flown, returns True."""
        world = self._world
        with ExitStack() as stack:
            selector = stack.enter_context(selectors.DefaultSelector())
            radios = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in self.autopilots]
            for index, radio in enumerate(radios):
                radio.bind(("127.0.0.1", 0))
                radio.setblocking(False)
                selector.register(radio, selectors.EVENT_READ, index)
            began_s, due_s = monotonic(), 0.0
            while not done(now_s := monotonic() - began_s):
                self.flown_s = now_s
                if now_s >= due_s:
                    due_s = now_s + _TELEMETRY_S
                    while (world.slot + 1) * world.scenario.slot_s <= now_s:
                        world.run_slot(np.array(self.levels))
                    drones = world.true_state().drones
                    for index, autopilot in enumerate(self.autopilots):
                        for frame in autopilot.telemetry(drone_state(drones, index), _TELEMETRY_S, now_s):
                            self._send(radios[index], frame)
                for key, _ in selector.select(min(0.1, due_s - now_s)):
                    self._answer(radios[key.data], self.autopilots[key.data], now_s)

    def _answer(self, radio: socket.socket, autopilot: Autopilot, now_s: float) -> None:
        with suppress(OSError):
            data = radio.recv(2_048)
            self.bytes_received += len(data)
            for message in [] if self._is_lost() else Deframer(LinkStats()).feed(data):
                if answer := autopilot.answer(message, now_s):
                    self.peak_active = max(self.peak_active, sum(map(bool, self.levels)))
                    self._send(radio, answer)

    def _send(self, radio: socket.socket, frame: bytes) -> None:
        if not self._is_lost():
            with suppress(OSError):
                radio.sendto(frame, self._to)

    def _is_lost(self) -> bool:
        lost = self._rng.random() < self._loss
        self.datagrams_lost += lost
        return lost
