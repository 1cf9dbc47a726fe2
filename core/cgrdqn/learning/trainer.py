"""A training run from start to finish: trust, then Q-learning, keeping the best on validation seeds."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.learning import reliability
from cgrdqn.learning.experience import play
from cgrdqn.learning.export import export_policy, import_policy
from cgrdqn.learning.learner import Learner
from cgrdqn.learning.network import Acting, QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.learning.validation import Validation, save_curve, validate
from cgrdqn.scheduling.cgr_dqn import CgrDqn
from cgrdqn.scheduling.policy import Policy
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Conditions, Grid, Scenario, load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, SlotResult

_AS_GIVEN = -1
"""The episode number of a starting policy, before any training."""


def mixed_scenarios() -> list[Scenario]:
    """Return scenarios of several sizes and densities, since prices learned on one transfer poorly."""
    reference, district, cameras, harsh = map(load_scenario, ("reference", "district", "cameras", "harsh"))
    lossy = reference.model_copy(
        update={"name": "lossy", "conditions": Conditions(loss=(0.15, 0.2, 0.25, 0.3, 0.4, 0.5))}
    )
    pairs = Scenario(format=1, name="pairs", grid=Grid(sites=4, drones=9, spacing_m=600, station_radius_m=10))
    return [reference, district, lossy, harsh, pairs, reference, district, lossy, harsh, reference, cameras]


class Trainer:
    """Trains into a folder, and picks up from the checkpoint there if it finds one."""

    def __init__(
        self, scenarios: Sequence[Scenario], recipe: Recipe, folder: Path, start_from: Policy | None = None
    ) -> None:
        torch.set_num_threads(1)  # More is no faster at this size, and sums would depend on the core count.
        torch.manual_seed(recipe.seed)
        self._scenarios, self._recipe, self._folder = scenarios, recipe, folder
        self._provenance: dict[str, object] = {
            "scenarios": [scenario.name for scenario in scenarios],
            "started_from": start_from and start_from.digest,
        }
        self._identity = repr((recipe, scenarios, self._provenance))
        self._network = QNetwork()
        if start_from:
            import_policy(start_from, self._network)
        self._acting = Acting(self._network, recipe.emphasis)
        self._learner = Learner(self._network, recipe)
        self._best = deepcopy(self._network)
        self.validations: list[Validation] = []
        self.policy_path, self._checkpoint_path = folder / "policy.onnx", folder / "checkpoint.pt"
        folder.mkdir(parents=True, exist_ok=True)
        if self._checkpoint_path.exists():
            self._restore()
        elif self.policy_path.exists():
            raise InputError(f"{self.policy_path} is there already. Choose another folder")

    @property
    def best(self) -> Validation:
        return max(self.validations, key=lambda validation: validation.objective)

    def run(self, on_episode: Callable[[int], None] = lambda done: None) -> None:
        """Train. `on_episode` gets the number of episodes done, out of `trust_episodes` plus `episodes`."""
        recipe = self._recipe
        with SummaryWriter(str(self._folder / "tensorboard")) as log:
            if self._provenance["started_from"] and not self.validations:
                self._validate(_AS_GIVEN, log)  # So that what is kept is never worse than the start.
            if not self.validations or self.validations[-1].episode == _AS_GIVEN:
                self._learn_reliability(on_episode)
                self._validate(0, log)
            for number in range(self.validations[-1].episode, recipe.episodes):
                log.add_scalar("loss", self._learn_episode(number), number)
                if (number + 1) % recipe.validate_every == 0 or number + 1 == recipe.episodes:
                    self._validate(number + 1, log)
                on_episode(recipe.trust_episodes + number + 1)

    def _episode(self, number: int, rng: np.random.Generator) -> Episode:
        return Episode(
            self._scenarios[number % len(self._scenarios)], int(rng.integers(FIRST_VALIDATION_SEED))
        )

    def _learn_reliability(self, on_episode: Callable[[int], None]) -> None:
        rng = np.random.default_rng([self._recipe.seed, 0])
        samples: list[reliability.Sample] = []
        for number in range(self._recipe.trust_episodes):
            samples += reliability.observe(self._episode(number, rng), self._recipe, rng)
            on_episode(number + 1)
        if samples:
            reliability.fit(self._network, samples, self._recipe, rng)

    def _learn_episode(self, number: int) -> float:
        recipe, learner = self._recipe, self._learner
        rng, losses = np.random.default_rng([recipe.seed, 1, number]), [0.0]
        epsilon = recipe.epsilon_decay**number
        for slot, twins in enumerate(play(self._episode(number, rng), self._acting, recipe, epsilon, rng)):
            learner.replay.append(twins)
            if slot % recipe.slots_per_update == 0 and len(learner.replay) >= recipe.batch:
                losses.append(learner.update(rng))
        return sum(losses) / max(1, len(losses) - 1)

    def _validate(self, episode: int, log: SummaryWriter) -> None:
        recipe, scheduler = self._recipe, CgrDqn(self._acting)
        slots = 0 if episode == _AS_GIVEN else recipe.world_slots(episode)
        validation = validate(
            scheduler, self._scenarios, recipe.validation_episodes, self._objective, episode, slots
        )
        self.validations.append(validation)
        for name, value in asdict(validation).items():
            log.add_scalar(f"validation/{name}", value, episode)
        is_best = self.best is validation
        if is_best:
            self._best = deepcopy(self._network)
        self._save()
        save_curve(self.validations, self._folder)
        if is_best:
            export_policy(self._best, recipe, self._provenance | {"kept_episode": episode}, self.policy_path)

    def _objective(self, result: SlotResult) -> float:
        return self._recipe.emphasis.applied(result.state, result.outcome)

    def _parts(self) -> dict[str, torch.nn.Module | torch.optim.Optimizer]:
        learner = self._learner
        return {
            "online": learner.online,
            "target": learner.target,
            "optimiser": learner.optimiser,
            "best": self._best,
        }

    def _save(self) -> None:
        checkpoint = {name: part.state_dict() for name, part in self._parts().items()}
        saved = BytesIO()
        torch.save(
            {**checkpoint, "identity": self._identity, "validations": [asdict(v) for v in self.validations]},
            saved,
        )
        write_whole(self._checkpoint_path, saved.getvalue())

    def _restore(self) -> None:
        try:
            checkpoint = torch.load(self._checkpoint_path, weights_only=True)
            same_run = checkpoint["identity"] == self._identity
        except Exception:  # torch raises many kinds for a damaged file.
            raise InputError(
                f"{self._checkpoint_path}: not a readable checkpoint. Choose another folder"
            ) from None
        if not same_run:
            raise InputError(
                f"{self._folder} holds a run with other settings. Repeat those, or choose another folder"
            )
        for name, part in self._parts().items():
            part.load_state_dict(checkpoint[name])
        self.validations = [Validation(**validation) for validation in checkpoint["validations"]]
        export_policy(
            self._best, self._recipe, self._provenance | {"kept_episode": self.best.episode}, self.policy_path
        )
