"""Trains the PointNet that tells vehicles from clutter, and writes its file."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn
from torch.nn import functional

from cgrdqn.learning.export import export_network
from cgrdqn.learning.pointnet_examples import Examples, Split, examples_of, joined, scene_of
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.settings import Frozen
from cgrdqn.perception.lidar.clusters import CLUSTER_FEATURES, POINT_FEATURES
from cgrdqn.perception.lidar.pointnet import FEATURES, FORMAT, FORMAT_KEY, MANIFEST_KEY, Manifest
from cgrdqn.world.scanner.streets import View


class PointNetRecipe(Frozen):
    seed: int = 0
    scenes: PositiveInt = 1_800
    """The number scanned from the air, and again from the road. Validation adds a tenth as many."""
    steps: PositiveInt = 18_000
    batch: PositiveInt = 128
    learning_rate: PositiveFloat = 0.005
    weight_decay: float = 0.02


class Network(nn.Module):
    """The same layers for each point, the maximum over points, then layers for the whole cluster.

    Clusters come already turned to their own axes, so it needs none of PointNet's learned transforms.
    """

    def __init__(self) -> None:
        super().__init__()
        self.each = nn.Sequential(
            *(nn.Linear(len(POINT_FEATURES), 32), nn.ReLU(inplace=True)),
            *(nn.Linear(32, 32), nn.ReLU(inplace=True)),
            nn.Linear(32, 64),
        )
        widths = 64 + len(CLUSTER_FEATURES), 128, 96
        self.whole = nn.Sequential(
            nn.BatchNorm1d(widths[0]),
            *(nn.Linear(widths[0], widths[1]), nn.BatchNorm1d(widths[1]), nn.ReLU()),
            *(nn.Linear(widths[1], widths[2]), nn.BatchNorm1d(widths[2]), nn.ReLU()),
            nn.Linear(widths[2], 3),
        )

    def forward(self, points: torch.Tensor, summary: torch.Tensor) -> torch.Tensor:
        """Return (C, 3) the log odds of being one vehicle, and metres along and across to its centre."""
        verdict: torch.Tensor = self.whole(torch.cat([self.each(points).max(dim=1).values, summary], dim=1))
        return verdict


def train(recipe: PointNetRecipe, path: Path, progress: Callable[[float], None]) -> dict[str, float]:
    """Train, write the file, and return the threshold with its validation precision and recall."""
    torch.set_num_threads(1)  # Sums would depend on the core count.
    torch.manual_seed(recipe.seed)
    training = _examples("training", recipe.scenes, recipe.seed, lambda share: progress(0.45 * share))
    network = Network()
    _fit(network, training, recipe, lambda share: progress(0.45 + 0.5 * share))
    held = _examples(
        "validation", recipe.scenes // 10 + 1, recipe.seed, lambda share: progress(0.95 + share / 20)
    )
    points, summary = torch.from_numpy(held.points), torch.from_numpy(held.summary)
    with torch.no_grad():
        verdicts = [network.eval()(*part) for part in zip(points.chunk(50), summary.chunk(50), strict=True)]
    figures = _best_threshold(torch.cat(verdicts)[:, 0].sigmoid().numpy(), held.is_vehicle)
    manifest = Manifest(features=FEATURES, threshold=figures["threshold"], recipe=recipe.model_dump())
    metadata = {FORMAT_KEY: str(FORMAT), MANIFEST_KEY: manifest.model_dump_json()}
    export_network(
        network, {"points": points[:5], "summary": summary[:5]}, ["verdict"], metadata, path, any_rows=True
    )
    return figures


def _examples(split: Split, scenes: int, seed: int, progress: Callable[[float], None]) -> Examples:
    parts = []
    for number in range(scenes):
        parts += [examples_of(scene_of(split, view, number, seed)) for view in get_args(View)]
        progress((number + 1) / scenes)
    return joined(parts)


def _fit(
    network: Network, examples: Examples, recipe: PointNetRecipe, progress: Callable[[float], None]
) -> None:
    points, summary, is_vehicle, shift_m = (
        torch.from_numpy(part).float() for part in vars(examples).values()
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay, fused=True)
    rate = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.steps + 1, pct_start=0.11
    )
    for step in range(recipe.steps):
        rows = torch.randint(len(points), (recipe.batch,))
        verdict, truth = network(points[rows], summary[rows]), is_vehicle[rows]
        misplaced = functional.smooth_l1_loss(verdict[:, 1:], shift_m[rows], reduction="none", beta=0.3)
        misjudged = functional.binary_cross_entropy_with_logits(verdict[:, 0], truth)
        loss = misjudged + 0.3 * (misplaced.sum(dim=1) * truth).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        rate.step()
        progress((step + 1) / recipe.steps)


def _best_threshold(score: Floats, is_vehicle: Bools) -> dict[str, float]:
    """Return the threshold with the best F1, and its precision and recall."""
    thresholds = np.arange(20, 81, 5) / 100
    called = score >= thresholds[:, None]
    right, calls, vehicles = (called & is_vehicle).sum(axis=1), called.sum(axis=1), max(is_vehicle.sum(), 1)
    best = (right / (calls + vehicles)).argmax()
    return {
        "threshold": float(thresholds[best]),
        "precision": float(right[best] / max(calls[best], 1)),
        "recall": float(right[best] / vehicles),
    }
