"""A slow planner that sees the simulation's future. No fleet could run it: it measures the headroom."""

import numpy as np

from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.search import Problem, guarded, improved, pose
from cgrdqn.world.episode import Episode

_SLOTS_AHEAD = 4


def plan_ahead(episode: Episode, emphasis: Emphasis) -> Ints:
    """Return the best of a few schedules by rollout. Each warms up the drones a later slot will want."""
    now = _truth(episode)
    problem = _lean(now, emphasis)
    start = guarded(problem, now.drones.level)
    candidates, future = [start], episode.fork()
    for _ in range(_SLOTS_AHEAD):
        future.step(start)
        wanted = guarded(_lean(future.world.true_state().warmed_up, emphasis), start) > 0
        refund = -problem.own_value[:, 1:2] * wanted[:, None] * [0, 1.1, 1.1, 1.1]
        candidates.append(improved(problem.priced(refund), start))
    distinct = np.unique(candidates, axis=0)
    best: Ints = max(distinct, key=lambda levels: _played_out(episode.fork(), levels, emphasis))
    return best


def _truth(episode: Episode) -> FleetState:
    """Return the true state, with the drones that the protocol could not switch on marked as silent."""
    return episode.world.true_state().with_drones(silent=~(episode.state.eligible & episode.answered))


def _lean(state: FleetState, emphasis: Emphasis) -> Problem:
    return pose(state).priced(-emphasis.per_watt(state) * state.power_w)


def _played_out(episode: Episode, levels: Ints, emphasis: Emphasis) -> float:
    total = 0.0
    for _ in range(_SLOTS_AHEAD + 1):
        result = episode.step(levels)
        total += emphasis.applied(result.state, result.outcome)
        state = _truth(episode)
        levels = guarded(_lean(state, emphasis), state.drones.level)
    return total
