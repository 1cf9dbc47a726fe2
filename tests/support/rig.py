"""Simulated aircraft, the bridge and a stepped service, on a virtual clock and a link in memory."""

import numpy as np

from cgrdqn.bridge.choices import Choices
from cgrdqn.bridge.gateway import Gateway
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats
from cgrdqn.bridge.mavlink.links import Link, Route
from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.bridge.registry import Registry
from cgrdqn.client.http import Connection
from cgrdqn.protocol.reports import DroneState
from cgrdqn_drones.autopilot import Autopilot, Faults
from support.running import SITE, TOKEN

ALOFT = DroneState(lat=SITE["lat"], lon=SITE["lon"], battery_pct=90)


class Rig(Link):
    """`autopilots` are by radio. One aircraft may be there twice, and each radio is a port of its own."""

    def __init__(self, service, runner, limits, commanded=(1, 2), profiles=None, parameters=None):
        super().__init__(LinkStats(), {0})
        self.fleet, self.now_s, self.unheard = service.new_fleet(limits=limits), 0.0, set()
        self.autopilots = {n: Autopilot(n, Faults(), np.random.default_rng(n), parameters) for n in (1, 2)}
        self.connection, self.run, self.inbox = Connection(service.url, TOKEN), runner.run, []
        profiles = {2: load_profile("px4-trigger-interval", None)} if profiles is None else profiles
        self.choices, self.told, self.deaf = Choices(set(commanded), profiles), [], set()
        self.state, self.sent = ALOFT, []
        self.start_bridge()

    def start_bridge(self, new=None):
        self.registry = Registry(self.choices, lambda _, text: self.told.append(text))
        self.gateway = Gateway(self.connection, self.fleet.id, self.registry, new)
        self.run(self.gateway.open(stepped=True))

    def receive(self, now_s):
        arrived, self.inbox = self.inbox, []
        for system, frame in arrived:
            if system not in self.unheard:
                yield from ((Route(self, system), message) for message in Deframer(LinkStats()).feed(frame))

    def _write(self, frame, peer):
        [message] = Deframer(LinkStats()).feed(frame)
        self.sent.append(message)
        if peer not in self.unheard | self.deaf and (
            answer := self.autopilots[peer].answer(message, self.now_s, peer)
        ):
            self.inbox.append((peer, answer))

    def close(self):
        self.run(self.connection.aclose())

    def fly(self, slots, service_up=True):
        """The true levels at the end."""
        for _ in range(slots):
            for _ in range(4):
                self.now_s += 0.5
                for system, autopilot in self.autopilots.items():
                    frames = autopilot.telemetry(self.state, 0.5, self.now_s, system)
                    self.inbox += [(system, frame) for frame in frames]
                for route, message in self.receive(self.now_s):
                    self.registry.take(message, route, self.now_s)
                self.registry.switch(self.gateway.fleet, self.now_s)
                self.registry.note(0.5, self.now_s)
            if service_up:
                self.run(self.gateway.step())
                self.run(self.gateway.report(lambda: self.now_s))
        return [autopilot.level for autopilot in self.autopilots.values()]

    def force(self, **levels):
        for drone, level in levels.items():
            response = self.fleet.override("drone", drone=drone, level=level)
            assert response.is_success, response.text

    def reported(self, drone):
        return next(each["report"] for each in self.fleet.get("/drones")["drones"] if each["id"] == drone)
