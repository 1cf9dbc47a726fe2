"""What the drones on station would see if all of them sensed all the time. It needs no scheduler."""

from dataclasses import replace

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.geodesy import displace
from cgrdqn.model.settings import ROUNDING
from cgrdqn.model.state import FleetState, Sites
from cgrdqn.sizing.cases import Case
from cgrdqn.world.scenario import DroneEntry
from cgrdqn.world.world import World

_STEPS = 2_000


class Reach:
    """The sensing model of one case, as a table by loss and distance."""

    def __init__(self, case: Case) -> None:
        self.case, self.scenario, sensing = case, case.scenario, case.scenario.sensing
        self.reach_m = 3 * max(sensing.sigma_rgb_m, sensing.sigma_lidar_m)
        self.losses = len(self.scenario.conditions.loss)
        probe = case.changed(drones=(DroneEntry(id="probe", lat=0, lon=0),)).scenario
        drone = World(probe, seed=0).true_state().with_drones(position=np.zeros((1, 2))).warmed_up.drones
        north_m = np.arange(_STEPS) * self.reach_m / _STEPS
        line = displace(np.zeros((_STEPS, 2)), np.column_stack([north_m, np.zeros(_STEPS)]))

        # Quality is proportional to confidence, so one table at full confidence serves every weather.
        state = FleetState(drone, Sites((), line, north_m, north_m), np.ones(2), probe)
        self.omega: Floats = np.array([replace(state, confidence=each).omega for each in case.confidence])
        """(W, 2)"""
        self.confidence: Floats = np.where(drone.sensors, case.confidence, case.confidence[:, ::-1])
        """(W, 2) of the sensor that fills each channel."""
        self._quality = np.zeros((self.losses, _STEPS + 1, 2))  # The last row is every distance out of reach.
        for quality, loss in zip(self._quality, self.scenario.conditions.loss, strict=True):
            for level, load in list(enumerate(state.resource / state.resource[-1]))[1:]:
                coverage = state.with_drones(delivery=np.array([1 - loss]), load=np.array([load])).coverage
                quality[coverage.site] = np.maximum(quality[coverage.site], coverage.quality[:, level])

    def quality(self, loss_index: Ints | int, distance_m: Floats) -> Floats:
        """(..., 2): q of one warm drone at full confidence, at the best level that it can keep up."""
        step = np.minimum(np.rint(distance_m * (_STEPS / self.reach_m)), _STEPS).astype(np.int64)
        quality: Floats = self._quality[loss_index, step]
        return quality

    def met(self, missed: Floats, omega: Floats) -> Bools:
        """From (..., 2) chances that every drone misses."""
        accuracy = 1 - missed[..., 0] * omega[..., 0] - missed[..., 1] * omega[..., 1]
        return accuracy >= self.scenario.limits.min_accuracy - ROUNDING

    def met_in(self, state: FleetState, loss_index: int) -> Bools:
        """(S,) the sites that the drones now on station would meet, in a case of one confidence."""
        missed, coverage = np.ones((len(state.sites.ids), 2)), state.coverage
        np.multiply.at(
            missed, coverage.site, 1 - self.confidence * self.quality(loss_index, coverage.distance_m)
        )
        return self.met(missed, self.omega)
