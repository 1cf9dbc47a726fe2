"""Particle swarm over each slot's schedule, with the reward as its fitness."""

import numpy as np
from numba import njit

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.search import Problem, pose, score

_INERTIA, _PULL = 0.7298, 1.49618
"""The usual constriction coefficients."""


class ParticleSwarm:
    """A particle is a real-valued level for each drone. One starts at the previous slot's schedule."""

    name = "pso"

    def __init__(self, particles: int = 40, rounds: int = 30) -> None:
        self._particles, self._rounds, self._rng = particles, rounds, np.random.default_rng(0)

    def decide(self, state: FleetState) -> Ints:
        problem, rng = pose(state), self._rng
        position = rng.uniform(-1.5, TOP_LEVEL + 0.5, (self._particles, len(state.drones.ids)))
        position[0] = state.drones.level
        velocity = rng.uniform(-1, 1, position.shape)
        best, best_fitness = position.copy(), np.full(self._particles, -np.inf)
        for _ in range(self._rounds):
            fitness = _fly(problem, position, np.argsort(-position, axis=1, kind="stable"))[1]
            better = fitness > best_fitness
            best[better], best_fitness[better] = position[better], fitness[better]
            own, social = _PULL * rng.random((2, *position.shape))
            leader = best[best_fitness.argmax()]
            velocity = _INERTIA * velocity + own * (best - position) + social * (leader - position)
            position = np.clip(position + velocity, -1.5, TOP_LEVEL + 0.5)
        schedule: Ints = _fly(problem, leader[None], np.argsort(-leader[None], axis=1, kind="stable"))[0][0]
        return schedule


@njit(cache=True, nogil=True)
def _fly(problem: Problem, position: Floats, order: Ints) -> tuple[Ints, Floats]:
    """Return each particle's schedule and reward. Drones are switched on in `order`, within the limits."""
    schedules, fitness = np.zeros(position.shape, np.int64), np.empty(len(position))
    for particle, levels in enumerate(schedules):
        places, spare_w = problem.max_active, problem.max_power_w
        for drone in order[particle]:
            level = min(TOP_LEVEL, round(position[particle, drone]))
            while level > 0 and problem.power_w[drone, level] > spare_w:
                level -= 1
            if level > 0 and places and problem.drone_start[drone + 1] > problem.drone_start[drone]:
                levels[drone] = level
                places, spare_w = places - 1, spare_w - problem.power_w[drone, level]
        fitness[particle] = score(problem, levels)[1]
    return schedules, fitness
