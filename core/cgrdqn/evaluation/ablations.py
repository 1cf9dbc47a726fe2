"""CGR-DQN with one part taken out when it decides. The network is not retrained, and scoring is unchanged."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.cgr_dqn import CgrDqn, Emphasis, Network, prepare
from cgrdqn.scheduling.features import Features, Singles
from cgrdqn.scheduling.model_free import with_equal_omega
from cgrdqn.scheduling.search import repriced

_HAND_SET_TRUST = 0.98
"""The highest return of 0.97, 0.98 and 0.99 on validation seeds."""


@dataclass(frozen=True)
class _Altered:
    network: Network
    emphasis: Emphasis
    fixed_trust: float | None = None
    price_share: float = 1

    def trust(self, state_features: Singles) -> Floats:
        if self.fixed_trust is None:
            return self.network.trust(state_features)
        return np.full((len(state_features), TOP_LEVEL), self.fixed_trust)

    def prices(self, features: Features) -> Floats:
        return self.price_share * self.network.prices(features)


def ablations(network: Network) -> dict[str, Callable[[FleetState], Ints]]:
    whole, emphasis = CgrDqn(network), network.emphasis

    def no_eta(state: FleetState) -> Ints:
        reward = state.rules.reward.model_copy(update={"marginal": 0})
        return whole.decide(replace(state, rules=state.rules.model_copy(update={"reward": reward})))

    def no_guard(state: FleetState) -> Ints:
        decision = prepare(state, network)
        problem = decision.priced(network.prices(decision.features))
        return repriced(problem._replace(guard_weight=np.zeros_like(problem.weight)), decision.guarded)

    return {
        "no-eta": no_eta,
        "fixed-omega": lambda state: whole.decide(with_equal_omega(state)),
        "no-guard": no_guard,
        "no-prices": CgrDqn(_Altered(network, emphasis, price_share=0)).decide,
        "no-trust": CgrDqn(_Altered(network, emphasis, fixed_trust=1)).decide,
        "no-network": CgrDqn(_Altered(network, emphasis, _HAND_SET_TRUST, price_share=0)).decide,
    }
