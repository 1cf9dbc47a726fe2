"""The world and its drones together: running a slot at their levels, and keeping the score."""

from collections.abc import Callable

import numpy as np

from cgrdqn.agent import DroneState
from cgrdqn.model.arrays import Ints
from cgrdqn.world.metrics import Metrics
from cgrdqn.world.world import LEAD_IN_SLOTS, SlotResult, World
from cgrdqn_drones import messages
from cgrdqn_drones.achieved import Achieved
from cgrdqn_drones.docked.pilots import Cockpit
from cgrdqn_drones.drone import Sensed, SimulatedDrone
from cgrdqn_drones.tracks import TrackFeed


class Squadron:
    def __init__(self, world: World, on_slot: Callable[[SlotResult], None]) -> None:
        self.world, self.state, self._on_slot = world, world.true_state(), on_slot
        self.drones: list[SimulatedDrone] = []
        self.cockpits: list[Cockpit] = []
        """One for each drone, if they fly from docks."""
        self.metrics, self.achieved, self.tracks = Metrics(), Achieved(), TrackFeed(world)
        self.peak_active, self.peak_power_w = 0, 0.0
        self._reported = messages.reported_drones(world, self.state)

    def read_state(self, index: int) -> DroneState:
        return messages.drone_state(self._reported, index)

    def leased(self, now_s: float) -> Ints:
        return np.array([drone.leases.level_at(now_s) for drone in self.drones])

    def note_peak(self, levels: Ints) -> None:
        self.peak_active = max(self.peak_active, int(np.count_nonzero(levels)))
        self.peak_power_w = max(self.peak_power_w, self.state.total_power_w(levels))

    def begin_slot(self) -> None:
        """Set links and payloads for the world's slot. They stay so while its messages are sent."""
        world = self.world
        powered = world.powered(np.ones_like(world.levels)).tolist()
        for drone, loss, is_powered in zip(self.drones, world.trouble.loss.tolist(), powered, strict=True):
            drone.link.loss, drone.is_powered = loss, bool(is_powered)

    def run_slot(self, leased: Ints) -> tuple[Ints, list[Sensed]]:
        """Run the world's slot. Return the levels really run, and what each drone sensed."""
        world, through = self.world, self._uploads_through()
        self.achieved.end(through)
        sensing = world.powered(leased) * world.trouble.working
        seen, uploads = world.sightings(sensing, everywhere=True), self.state.resource[sensing].tolist()
        found = [
            Sensed(world.slot, place, seen.vehicle_position, detections, times)
            for place, detections, times in zip(
                world.position, messages.detections(seen, leased), uploads, strict=True
            )
        ]
        result = world.run_slot(leased)
        self.state, self._reported = result.state, messages.reported_drones(world, result.state)
        self.tracks.add(result)
        self.note_peak(result.levels)
        for cockpit in self.cockpits:
            cockpit.report_landings()
        if world.slot > LEAD_IN_SLOTS:
            self.metrics.add(result)
            self.achieved.begin(result, through)
            self._on_slot(result)
        return result.levels, found

    def end(self) -> None:
        self.achieved.end(self._uploads_through())

    def _uploads_through(self) -> Ints:
        return np.array([drone.link.uploads_through for drone in self.drones])
