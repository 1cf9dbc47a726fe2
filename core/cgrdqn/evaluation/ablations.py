"""CGR-DQN with one part taken out when it decides. The network is not retrained, and scoring is unchanged."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling.cgr_dqn import CgrDqn, Network, Reliability, prepare
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.features import Features, Scaling, Singles
from cgrdqn.scheduling.margin import Margin
from cgrdqn.scheduling.model_free import with_equal_omega
from cgrdqn.scheduling.search import repriced


@dataclass(frozen=True)
class _Altered:
    """A network with some of its outputs turned off."""

    network: Network
    emphasis: Emphasis
    with_trust: bool = True
    with_setbacks: bool = True
    with_prices: bool = True

    @property
    def scalings(self) -> tuple[Scaling, Scaling]:
        return self.network.scalings

    def reliability(self, state_features: Singles) -> Reliability:
        trust, setbacks = self.network.reliability(state_features)
        return Reliability(trust if self.with_trust else np.ones_like(trust), self.with_setbacks * setbacks)

    def prices(self, features: Features) -> Floats:
        return self.with_prices * self.network.prices(features)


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
        "no-prices": CgrDqn(_Altered(network, emphasis, with_prices=False)).decide,
        "no-trust": CgrDqn(
            _Altered(network, emphasis.model_copy(update={"load_doubt": 0}), with_trust=False)
        ).decide,
        "no-setbacks": CgrDqn(_Altered(network, emphasis, with_setbacks=False)).decide,
        "no-foresight": CgrDqn(_Altered(network, emphasis.model_copy(update={"foresight": 0}))).decide,
        "no-network": Margin(emphasis=emphasis).decide,
    }
