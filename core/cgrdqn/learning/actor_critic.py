"""Stable-Baselines3's A2C and PPO, on the Gymnasium environment."""

from functools import partial

from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from cgrdqn.learning.environment import FleetEnv
from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, SlotResult

_WORLDS = 8
_PPO_STEPS = 64


class ActorCritic:
    def __init__(self, scenario: Scenario, recipe: Recipe, name: str) -> None:
        worlds = VecNormalize(
            DummyVecEnv([partial(FleetEnv, scenario)] * _WORLDS), norm_obs=False, gamma=recipe.gamma
        )
        algorithm = (
            partial(PPO, n_steps=_PPO_STEPS) if name == "ppo" else partial(A2C, normalize_advantage=True)
        )
        # Stable-Baselines3 seeds its environments from this one up. All must be training seeds.
        seed = recipe.seed * _WORLDS % (FIRST_VALIDATION_SEED - _WORLDS)
        self._model = algorithm(
            "MlpPolicy",
            worlds,
            learning_rate=recipe.learning_rate,
            gamma=recipe.gamma,
            seed=seed,
            device="cpu",
        )
        policy, self._slots = self._model.policy, 0
        self.inputs = int(policy.features_dim)
        self.network = nn.Sequential(
            policy.mlp_extractor.policy_net, policy.action_net, nn.Unflatten(1, (-1, TOP_LEVEL + 1))
        )

    def learn(self, slots: int) -> None:
        self._slots += slots  # The library rounds up to whole rollouts, so count from the start.
        self._model.learn(self._slots - self._model.num_timesteps, reset_num_timesteps=False)

    def reward(self, result: SlotResult) -> float:
        return result.outcome.reward
