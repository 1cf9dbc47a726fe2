"""Fitting reliability, by supervised learning against the simulation's truth.

Each sample is a drone's true quality in a slot as a share of that predicted, which is 0 if it missed its
lease. A classifier learns the chances of a lost and of a weakened slot. Quantile regression on the other
slots learns trust.
"""

from collections.abc import Iterator

import numpy as np
import torch

from cgrdqn.learning.network import QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.arrays import Floats
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.features import Encoder, Singles
from cgrdqn.scheduling.margin import Margin
from cgrdqn.world.episode import Episode

Sample = tuple[Singles, Floats]
_BATCH = 1_024
_LEARNING_RATE = 3e-3
_MOST_DRONES_A_SLOT = 12
_LARGEST_MARGIN = 0.12
_LOST_UNDER, _WEAKENED_UNDER = 0.4, 0.8
_SOUND, _LOST, _WEAKENED = range(3)


def observe(episode: Episode, recipe: Recipe, rng: np.random.Generator) -> Iterator[Sample]:
    """Yield, for each slot, some drones' features and (n, 3) their true over predicted quality by level.

    The episode flies with a margin drawn at random, so that lean and generous schedules are both seen.
    """
    scheduler = Margin(_LARGEST_MARGIN * rng.random() ** 2)
    for _ in range(recipe.trust_slots):
        state, answered = episode.state, episode.answered
        truth = episode.step(scheduler.decide(state)).state
        encoder = Encoder(state)
        pairs = rng.permutation(encoder.home_pair[state.eligible[encoder.placed]])[:_MOST_DRONES_A_SLOT]
        drone, site = state.coverage.drone[pairs], state.coverage.site[pairs]
        predicted = state.coverage.quality[pairs, 1:] @ state.omega
        none_arrives = (1 - truth.drones.delivery[drone, None]) ** state.resource[1:]
        arrives = rng.random((len(drone), 1)) >= recipe.lost_upload_weight * none_arrives
        true = _fused_quality(truth)[drone, site] * answered[drone, None] * arrives
        yield encoder.state_features()[drone], true / np.maximum(predicted, 1e-9)


def fit(network: QNetwork, samples: list[Sample], recipe: Recipe, rng: np.random.Generator) -> None:
    features = torch.from_numpy(np.concatenate([sample[0] for sample in samples]))
    ratios = torch.from_numpy(np.concatenate([sample[1] for sample in samples])).float()
    if not len(features):
        return
    outcomes = torch.where(
        ratios < _LOST_UNDER, _LOST, torch.where(ratios < _WEAKENED_UNDER, _WEAKENED, _SOUND)
    )
    parameters = [*network.trust_branch.parameters(), *network.setback_branch.parameters()]
    optimiser = torch.optim.Adam(parameters, _LEARNING_RATE, fused=True)
    cooling = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.trust_updates)
    for _ in range(recipe.trust_updates):
        rows = torch.from_numpy(rng.integers(len(features), size=_BATCH))
        state, outcome = features[rows], outcomes[rows]
        error = (ratios[rows] - network.trust(state)) * (outcome == _SOUND)
        pinball = torch.maximum(recipe.trust_quantile * error, (recipe.trust_quantile - 1) * error).mean()
        entropy = torch.nn.functional.cross_entropy(network.outcome_logits(state).transpose(1, 2), outcome)
        optimiser.zero_grad()
        torch.autograd.backward(pinball + entropy)
        optimiser.step()
        cooling.step()


def _fused_quality(state: FleetState) -> Floats:
    """Return (N, S, 3), with 0 out of reach."""
    coverage = state.coverage
    table = np.zeros((len(state.drones.ids), len(state.sites.ids), 3))
    table[coverage.drone, coverage.site] = coverage.quality[:, 1:] @ state.omega
    return table
