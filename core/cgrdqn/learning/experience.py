"""Acting and exploring. Each slot is run under two actions (twins), with common random numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cgrdqn.learning.recipe import Recipe
from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.scheduling.cgr_dqn import Decision, Network, prepare
from cgrdqn.scheduling.features import Features
from cgrdqn.scheduling.search import score
from cgrdqn.world.episode import Episode

_PRICE_NOISE = 0.3
_TRIES_TO_DIFFER = 3


@dataclass(frozen=True)
class Transition:
    features: Features
    action: Ints
    surprise: float
    """The realised reward less the predicted one: the residual that V and the prices must learn."""
    following: Decision


Twins = tuple[Transition, Transition]


def play(
    episode: Episode, network: Network, recipe: Recipe, epsilon: float, rng: np.random.Generator
) -> Iterator[Twins]:
    """Yield each slot's greedy and exploring transitions, following the latter with chance `epsilon`."""
    decision = prepare(episode.state, network)
    for _ in range(recipe.episode_slots):
        prices = network.prices(decision.features)
        greedy = decision.choose(prices)
        episodes, transitions = (episode, episode.fork()), []
        for branch, action in zip(episodes, (greedy, _explore(decision, prices, greedy, rng)), strict=True):
            result = branch.step(action)
            realised = network.emphasis.applied(result.state, result.outcome)
            surprise = realised - score(decision.problem, action)[1] if recipe.realised_reward else 0
            transitions.append(
                Transition(decision.features, action, surprise, prepare(branch.state, network))
            )
        yield transitions[0], transitions[1]
        followed = int(rng.random() < epsilon)
        episode, decision = episodes[followed], transitions[followed].following


def _explore(decision: Decision, prices: Floats, greedy: Ints, rng: np.random.Generator) -> Ints:
    """Return the search's choice with noise on one site's prices, so the limits and the guard hold."""
    for _ in range(_TRIES_TO_DIFFER):
        drones = decision.features.neighbours[rng.integers(len(prices))]
        noisy = prices.copy()
        noisy[drones] += rng.normal(0, _PRICE_NOISE, (len(drones), 1))
        action = decision.choose(noisy)
        if ((action > 0) != (greedy > 0)).any():
            break
    return action
