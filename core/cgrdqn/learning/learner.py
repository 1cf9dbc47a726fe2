"""Double, dueling Q-learning from replay, with a softly updated target network."""

from collections import deque
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from cgrdqn.learning.experience import Transition, Twins
from cgrdqn.learning.network import Batch, QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.arrays import Ints
from cgrdqn.scheduling.search import score

_MAX_GRADIENT_NORM = 10


class Learner:
    def __init__(self, network: QNetwork, recipe: Recipe) -> None:
        self.online, self.target, self._recipe = network, deepcopy(network), recipe
        self.optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
        self.replay: deque[Twins] = deque(maxlen=max(1, recipe.replay // 2))

    def update(self, rng: np.random.Generator) -> float:
        """Take one gradient step and return the loss."""
        recipe = self._recipe
        drawn = rng.integers(len(self.replay), size=recipe.batch // 2)
        transitions = [transition for index in drawn for transition in self.replay[index]]
        sites = torch.tensor([len(t.following.problem.weight) for t in transitions])
        batch = Batch.of([t.features for t in transitions])
        learned = _learned_part(self.online, batch, [t.action for t in transitions], sites)
        error = learned - self.targets(transitions, sites)

        # Twins share V and their random draws, so the gap between their TD errors isolates the prices.
        gap = (error[::2] - error[1::2]) * sites[::2]
        huber = torch.nn.functional.huber_loss(gap, torch.zeros_like(gap), delta=0.5)
        loss = 2 * torch.nn.functional.huber_loss(error, torch.zeros_like(error)) + recipe.twin_weight * huber
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.online.parameters(), _MAX_GRADIENT_NORM)
        self.optimiser.step()
        soft_update(self.target, self.online, recipe.tau)
        return loss.item()

    @torch.no_grad()
    def targets(self, transitions: Sequence[Transition], sites: Tensor) -> Tensor:
        """Return the TD targets less the predicted reward. All bootstrap, as episodes end by truncation."""
        decisions = [t.following for t in transitions]
        batch = Batch.of([decision.features for decision in decisions])
        ends = np.cumsum([len(decision.guarded) for decision in decisions])
        prices = np.split(self.online.value_and_prices(batch)[1].double().numpy(), ends[:-1])
        actions = [decision.choose(price) for decision, price in zip(decisions, prices, strict=True)]
        predicted = torch.tensor([score(d.problem, a)[1] for d, a in zip(decisions, actions, strict=True)])
        following_q = predicted + _learned_part(self.target, batch, actions, sites)
        return torch.tensor([t.surprise for t in transitions]) + self._recipe.gamma * following_q


@torch.no_grad()
def soft_update(target: torch.nn.Module, online: torch.nn.Module, tau: float) -> None:
    for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
        slow.lerp_(fast, tau)


def _learned_part(network: QNetwork, batch: Batch, actions: Sequence[Ints], sites: Tensor) -> Tensor:
    """Return (B,) V plus the prices of the chosen levels."""
    value, prices = network.value_and_prices(batch)
    levels = torch.from_numpy(np.concatenate(actions))
    chosen = torch.nn.functional.pad(prices, (1, 0)).gather(1, levels[:, None])[:, 0]
    return value + batch.members @ chosen / sites
