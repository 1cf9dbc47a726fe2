"""The world as a Gymnasium environment: gymnasium.make("cgrdqn.learning.environment:cgrdqn/Fleet-v0")."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from cgrdqn.model.arrays import Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.features import BASIC_FEATURES, Singles
from cgrdqn.scheduling.model_free import from_ranked, ranked_view
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario, load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, LEAD_IN_SLOTS


class FleetEnv(gymnasium.Env[Singles, Ints]):
    """The observation is `ranked_view`. An action is a level per drone, in that order, cut to the limits.

    `reset(seed=n)` gives `cgrdqn evaluate`'s episode n. Without a seed it draws a training one.
    """

    def __init__(self, scenario: str | Scenario = "reference") -> None:
        self.scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
        drones = self.scenario.grid.drones if self.scenario.grid else len(self.scenario.drones)
        drones = sum(dock.drones for dock in self.scenario.docks) or drones
        self.observation_space = spaces.Box(-1, 1, (drones * len(BASIC_FEATURES),), np.float32)
        self.action_space = spaces.MultiDiscrete([TOP_LEVEL + 1] * drones)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(FIRST_VALIDATION_SEED))
        self.episode = Episode(self.scenario, drawn if seed is None else seed)
        observation, self._order = ranked_view(self.episode.state)
        return observation, {}

    def step(self, action: Ints) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        result = self.episode.step(from_ranked(self.episode.state, action, self._order))
        observation, self._order = ranked_view(self.episode.state)
        truncated = self.episode.world.slot - LEAD_IN_SLOTS >= self.scenario.episode_slots
        info = {
            "met_share": float(result.outcome.met.mean()),
            "sensing_wh": result.sensing_wh,
            "levels": result.levels,
        }
        return observation, result.outcome.reward, False, truncated, info


gymnasium.register("cgrdqn/Fleet-v0", entry_point=f"{__name__}:FleetEnv")
