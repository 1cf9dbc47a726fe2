"""The method as published: model-free, with a dueling branch for each drone and a top-K mask."""

from collections import deque
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

from cgrdqn.learning.learner import soft_update
from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.arrays import Ints
from cgrdqn.model.outcome import evaluate
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.features import Singles
from cgrdqn.scheduling.model_free import published_view, top_k, with_equal_omega
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, SlotResult

_WIDTH = 128
_LEAST_EPSILON = 0.02
_SLOTS_PER_DECAY = 40
"""The publication gives epsilon's decay no unit. At this one, exploring ends about halfway through."""


class BranchingNetwork(nn.Module):
    def __init__(self, inputs: int, drones: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU())
        self.value, self.advantage = nn.Linear(_WIDTH, 1), nn.Linear(_WIDTH, drones * (TOP_LEVEL + 1))

    def forward(self, observation: Tensor) -> Tensor:
        """Return (B, N, 4) Q for each drone and level."""
        hidden = self.body(observation)
        advantage = self.advantage(hidden).unflatten(1, (-1, TOP_LEVEL + 1))
        q: Tensor = self.value(hidden)[:, :, None] + advantage - advantage.mean(dim=2, keepdim=True)
        return q


class BranchingDqn:
    """`ablated` makes it the published `dqn`: equal omega, and no eta in its training reward."""

    _episode: Episode
    _observation: Singles

    def __init__(self, scenario: Scenario, recipe: Recipe, ablated: bool) -> None:
        self._scenario, self._recipe, self._ablated = scenario, recipe, ablated
        self._rng = np.random.default_rng(recipe.seed)
        self._begin_episode()
        self.inputs = len(self._observation)
        self.network = BranchingNetwork(self.inputs, len(self._episode.state.drones.ids))
        self._target = deepcopy(self.network)
        self._optimiser = torch.optim.Adam(self.network.parameters(), recipe.learning_rate, fused=True)
        self._replay: deque[tuple[Singles, Ints, np.float32, Singles]] = deque(maxlen=recipe.replay)
        self._slots = 0

    def learn(self, slots: int) -> None:
        recipe = self._recipe
        for _ in range(slots):
            state, observation = self._episode.state, self._observation
            with torch.no_grad():
                scores = self.network(torch.from_numpy(observation)[None])[0].numpy()
            if self._rng.random() < max(
                _LEAST_EPSILON, recipe.epsilon_decay ** (self._slots / _SLOTS_PER_DECAY)
            ):
                scores = self._rng.random(scores.shape)
            action = top_k(state, scores)
            reward = self.reward(self._episode.step(action))
            self._observation = published_view(self._episode.state, self._ablated)
            self._replay.append((observation, action, np.float32(reward), self._observation))
            self._slots += 1
            if self._slots % recipe.slots_per_update == 0 and len(self._replay) >= recipe.batch:
                self._update()
            if self._slots % self._scenario.episode_slots == 0:
                self._begin_episode()

    def reward(self, result: SlotResult) -> float:
        if not self._ablated:
            return result.outcome.reward
        outcome = evaluate(with_equal_omega(result.state), result.levels)
        return outcome.reward - self._scenario.reward.marginal * float(
            outcome.marginal_gain @ (result.levels > 0)
        )

    def _begin_episode(self) -> None:
        self._episode = Episode(self._scenario, int(self._rng.integers(FIRST_VALIDATION_SEED)))
        self._observation = published_view(self._episode.state, self._ablated)

    def _update(self) -> None:
        recipe = self._recipe
        drawn = [self._replay[index] for index in self._rng.integers(len(self._replay), size=recipe.batch)]
        observation, action, reward, following = (
            torch.from_numpy(np.stack(part)) for part in zip(*drawn, strict=True)
        )
        with torch.no_grad():
            best, level = (q := self.network(following)).max(dim=2)
            rank = (q[:, :, 0] - best).argsort(dim=1).argsort(dim=1)
            level *= rank < self._episode.state.max_active
            target = reward + recipe.gamma * self._target(following).gather(2, level[:, :, None]).mean(
                dim=(1, 2)
            )
        error = self.network(observation).gather(2, action[:, :, None])[:, :, 0] - target[:, None]
        self._optimiser.zero_grad()
        error.square().mean().backward()
        self._optimiser.step()
        soft_update(self._target, self.network, recipe.tau)
