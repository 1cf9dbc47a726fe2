"""The model-free baselines: a network that scores each drone's levels, for one fleet size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.files import read_bytes
from cgrdqn.model.arrays import Ints
from cgrdqn.model.outcome import site_accuracy
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.features import BASIC, BASIC_FEATURES, Encoder, Singles
from cgrdqn.scheduling.policy import MAX_BYTES, SHIPPED, open_network

PUBLISHED, ABLATED, ACTOR_CRITICS = "cgr-dqn-published", "dqn", ("a2c", "ppo")
NAMES = (PUBLISHED, ABLATED, *ACTOR_CRITICS)
FORMAT_KEY, NAME_KEY = "cgrdqn.baseline.format", "cgrdqn.baseline"
_RANKED_BY = list(BASIC_FEATURES).index("cover_per_power")


def ranked_view(state: FleetState) -> tuple[Singles, Ints]:
    """Return CGR-DQN's state features as one vector, and the order of the drones in it.

    Drones are sorted, eligible and efficient first, so that a flat network need not learn every order.
    """
    features = Encoder(state).state_features(BASIC)
    order = np.lexsort((-features[:, _RANKED_BY], ~state.eligible))
    return features[order].ravel(), order


def published_view(state: FleetState, equal_omega: bool) -> Singles:
    """Return the published state: G, the loads, the environment and the last action."""
    if equal_omega:
        state = with_equal_omega(state)
    accuracy = state.sites.weight @ site_accuracy(state, state.drones.level)
    parts = [np.array([accuracy]), state.drones.load, state.confidence, state.drones.level / TOP_LEVEL]
    return np.concatenate(parts, dtype=np.float32)


def with_equal_omega(state: FleetState) -> FleetState:
    sensing = state.rules.sensing.model_copy(update={"alpha": 0})
    return replace(state, rules=state.rules.model_copy(update={"sensing": sensing}))


def top_k(state: FleetState, scores: Singles) -> Ints:
    """Return levels from (N, 4) scores by the published top-K mask, ranking by advantage over off."""
    return state.cut_to_allowed(
        scores.argmax(axis=1), np.argsort(scores[:, 0] - scores.max(axis=1), kind="stable")
    )


def from_ranked(state: FleetState, action: Ints, order: Ints) -> Ints:
    """Return an allowed schedule from levels given in `ranked_view`'s order."""
    levels = np.empty_like(order)
    levels[order] = action
    return state.cut_to_allowed(levels, order)


@dataclass(frozen=True)
class ModelFree:
    name: str
    scores: Callable[[Singles], Singles]
    """Maps an observation to (N, 4) scores, by drone and level."""

    def decide(self, state: FleetState) -> Ints:
        if self.name in ACTOR_CRITICS:
            observation, order = ranked_view(state)
            return from_ranked(state, self.scores(observation).argmax(axis=1), order)
        return top_k(state, self.scores(published_view(state, equal_omega=self.name == ABLATED)))


def load_baseline(name: str, path: Path | None = None) -> ModelFree:
    """Load a trained baseline. The shipped ones fit the `reference` scenario."""
    file = path or SHIPPED.with_name(f"{name}.onnx")
    session = open_network(read_bytes(file, MAX_BYTES), file)
    metadata = session.get_modelmeta().custom_metadata_map
    if (metadata.get(FORMAT_KEY), metadata.get(NAME_KEY)) != ("1", name):
        raise InputError(f"{file}: not a {name} network that this release can read")
    inputs, drones = session.get_inputs()[0].shape[1], session.get_outputs()[0].shape[1]

    def scores(observation: Singles) -> Singles:
        if len(observation) != inputs:
            raise InputError(
                f"{name} is trained for fleets of {drones} drones. Train it for this scenario with "
                f"`cgrdqn train --scheduler {name} --scenario ... --out DIR`, then use {name}=DIR/policy.onnx"
            )
        result: Singles = session.run(None, {"observation": observation[None]})[0][0]
        return result

    return ModelFree(name, scores)
