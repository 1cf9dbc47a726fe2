"""The Q-network. All drones share its weights, so it takes a fleet of any size and order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import TOP_LEVEL
from cgrdqn.scheduling.cgr_dqn import Reliability
from cgrdqn.scheduling.emphasis import Emphasis
from cgrdqn.scheduling.features import PLAN, PLAN_FEATURES, STATE, STATE_FEATURES, Features, Singles

_WIDTH = 64
_PRICE_SCALE = 0.25
_VALUE_SCALE = 10


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, outputs)
    )


@dataclass(frozen=True)
class Batch:
    """The features of B fleets, concatenated into D rows of drones."""

    state: Tensor
    plan: Tensor
    neighbours: Tensor
    members: Tensor
    """(B, D): 1 where a drone belongs to a fleet."""

    @staticmethod
    def of(fleets: Sequence[Features]) -> "Batch":
        sizes = [len(fleet.state) for fleet in fleets]
        firsts = np.cumsum([0, *sizes[:-1]])
        return Batch(
            torch.from_numpy(np.concatenate([fleet.state for fleet in fleets])),
            torch.from_numpy(np.concatenate([fleet.plan for fleet in fleets])),
            torch.from_numpy(np.concatenate([f.neighbours + n for f, n in zip(fleets, firsts, strict=True)])),
            torch.from_numpy(np.repeat(np.eye(len(fleets), dtype=np.float32), sizes, axis=1)),
        )


class QNetwork(nn.Module):
    """Dueling: V for the fleet, and a price for each drone and level. A separate branch gives trust."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_branch = _layers(len(STATE_FEATURES), TOP_LEVEL)
        self.setback_branch = _layers(len(STATE_FEATURES), 2 * TOP_LEVEL)
        self.encoder = _layers(len(STATE_FEATURES) + len(PLAN_FEATURES), _WIDTH)
        self.value_head = _layers(_WIDTH, 1)
        self.price_head = _layers(3 * _WIDTH, 1 + TOP_LEVEL)
        with torch.no_grad():
            self.trust_branch.get_parameter("4.bias").fill_(4)  # Start with trust near 1 and zero prices.
            self.setback_branch.get_parameter("4.bias").fill_(-8)
            for parameter in [*self.price_head[-1].parameters(), *self.value_head[-1].parameters()]:
                parameter.zero_()

    def trust(self, state: Tensor) -> Tensor:
        """Return (D, 3) the share of each drone's predicted quality to count on, at levels 1 to 3."""
        return torch.sigmoid(self.trust_branch(state))

    def outcome_logits(self, state: Tensor) -> Tensor:
        """Return (D, 3, 3): at each level, the logits of a sound, a lost and a weakened slot."""
        return nn.functional.pad(self.setback_branch(state).reshape(-1, TOP_LEVEL, 2), (1, 0))

    def setbacks(self, state: Tensor) -> Tensor:
        """Return (D, 3, 2): at each level, the chances of a lost and of a weakened slot."""
        return self.outcome_logits(state).softmax(dim=2)[:, :, 1:]

    def value_and_prices(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return (B,) each fleet's value V, and (D, 3) each drone's prices."""
        own = torch.relu(self.encoder(torch.cat([batch.state, batch.plan], dim=1)))
        fleet = batch.members @ own / batch.members.sum(dim=1, keepdim=True)
        context = torch.cat([own, own[batch.neighbours].mean(dim=1), batch.members.T @ fleet], dim=1)
        raw = self.price_head(context)
        # Most of a price is for being warm in the next slot, which every level gives alike.
        return _VALUE_SCALE * self.value_head(fleet)[:, 0], _PRICE_SCALE * (raw[:, :1] + raw[:, 1:] / 4)

    def forward(self, state: Tensor, plan: Tensor, neighbours: Tensor) -> tuple[Tensor, ...]:
        """Return trust and prices for one fleet. This is the graph that a policy file holds."""
        members = torch.ones_like(state[:, :1]).T
        return (
            self.trust(state),
            *self.setbacks(state).unbind(2),
            self.value_and_prices(Batch(state, plan, neighbours, members))[1],
        )


@dataclass(frozen=True)
class Acting:
    """Adapts a torch network in training to the `Network` protocol that `CgrDqn` calls."""

    network: QNetwork
    emphasis: Emphasis
    scalings = STATE, PLAN

    @torch.inference_mode()
    def reliability(self, state_features: Singles) -> Reliability:
        state = torch.from_numpy(state_features)
        return Reliability(
            self.network.trust(state).double().numpy(), self.network.setbacks(state).double().numpy()
        )

    @torch.inference_mode()
    def prices(self, features: Features) -> Floats:
        return self.network.value_and_prices(Batch.of([features]))[1].numpy().astype(np.float64)
