"""Fitting trust by quantile regression: a low quantile of a drone's true over predicted quality."""

from collections.abc import Iterator

import numpy as np
import torch

from cgrdqn.learning.network import QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.arrays import Floats
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.features import Encoder, Singles
from cgrdqn.scheduling.scheduler import Scheduler
from cgrdqn.world.episode import Episode

Sample = tuple[Singles, Floats]
_BATCH = 1_024
_LEARNING_RATE = 3e-3
_MOST_DRONES_A_SLOT = 12


def observe_trust(episode: Episode, scheduler: Scheduler, rng: np.random.Generator) -> Iterator[Sample]:
    """Yield, for each slot, a sample of drones' features and their (n, 3) true over predicted quality."""
    for _ in range(episode.world.scenario.episode_slots):
        state = episode.state
        truth = episode.step(scheduler.decide(state)).state
        encoder = Encoder(state)
        pairs = encoder.home_pair[state.eligible[encoder.placed]]
        pairs = rng.permutation(pairs)[:_MOST_DRONES_A_SLOT]
        drone, site = state.coverage.drone[pairs], state.coverage.site[pairs]
        predicted = state.coverage.quality[pairs, 1:] @ state.omega
        true = _fused_quality(truth)[drone, site]
        yield encoder.state_features()[drone], true / np.maximum(predicted, 1e-9)


def fit_trust(network: QNetwork, samples: list[Sample], recipe: Recipe, rng: np.random.Generator) -> None:
    features = torch.from_numpy(np.concatenate([sample[0] for sample in samples]))
    ratios = torch.from_numpy(np.concatenate([sample[1] for sample in samples])).float()
    if not len(features):
        return
    optimiser = torch.optim.Adam(network.trust_branch.parameters(), _LEARNING_RATE)
    lr_schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.trust_updates)
    for _ in range(recipe.trust_updates):
        rows = torch.from_numpy(rng.integers(len(features), size=_BATCH))
        error = ratios[rows] - network.trust(features[rows])
        pinball = torch.maximum(recipe.trust_quantile * error, (recipe.trust_quantile - 1) * error)
        optimiser.zero_grad()
        torch.autograd.backward(pinball.mean())
        optimiser.step()
        lr_schedule.step()


def _fused_quality(state: FleetState) -> Floats:
    """Return (N, S, 3) the quality fused over modalities, by drone, site and level; 0 out of reach."""
    coverage = state.coverage
    table = np.zeros((len(state.drones.ids), len(state.sites.ids), 3))
    table[coverage.drone, coverage.site] = coverage.quality[:, 1:] @ state.omega
    return table
