"""Training a model-free baseline on CGR-DQN's budget of slots, keeping its best on validation seeds."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import torch

from cgrdqn.errors import InputError
from cgrdqn.learning.actor_critic import ActorCritic
from cgrdqn.learning.export import export_network
from cgrdqn.learning.published import BranchingDqn
from cgrdqn.learning.recipe import Recipe
from cgrdqn.learning.validation import Validation, save_curve, validate
from cgrdqn.scheduling.features import Singles
from cgrdqn.scheduling.model_free import ABLATED, ACTOR_CRITICS, FORMAT_KEY, NAME_KEY, ModelFree
from cgrdqn.world.scenario import Scenario

_VALIDATIONS = 10


class BaselineTrainer:
    def __init__(self, name: str, scenario: Scenario, recipe: Recipe, folder: Path) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(recipe.seed)
        self._name, self._scenario, self._recipe, self._folder = name, scenario, recipe, folder
        self.policy_path = folder / "policy.onnx"
        if self.policy_path.exists():
            raise InputError(f"{self.policy_path} is there already. Choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._learner = (
            ActorCritic(scenario, recipe, name)
            if name in ACTOR_CRITICS
            else BranchingDqn(scenario, recipe, name == ABLATED)
        )
        self.validations: list[Validation] = []

    @property
    def best(self) -> Validation:
        return max(self.validations, key=lambda validation: validation.objective)

    def run(self, on_episode: Callable[[int], None] = lambda done: None) -> None:
        """Train. `on_episode` gets the progress in CGR-DQN's episodes, as in `Trainer.run`."""
        recipe, learner, scenario = self._recipe, self._learner, self._scenario
        interval = recipe.world_slots(recipe.episodes) // _VALIDATIONS
        scheduler, kept = ModelFree(self._name, self._scores), learner.network
        for number in range(1, _VALIDATIONS + 1):
            learner.learn(interval)
            episode, slots = number * interval // scenario.episode_slots, number * interval
            self.validations.append(
                validate(scheduler, [scenario], recipe.validation_episodes, learner.reward, episode, slots)
            )
            if self.best is self.validations[-1]:
                kept = deepcopy(learner.network)
            on_episode((recipe.trust_episodes + recipe.episodes) * number // _VALIDATIONS)
        save_curve(self.validations, self._folder)
        metadata = {FORMAT_KEY: "1", NAME_KEY: self._name, "cgrdqn.recipe": recipe.model_dump_json()}
        export_network(
            kept, {"observation": torch.zeros(1, learner.inputs)}, ["scores"], metadata, self.policy_path
        )

    @torch.no_grad()
    def _scores(self, observation: Singles) -> Singles:
        scores: Singles = self._learner.network(torch.from_numpy(observation)[None])[0].numpy()
        return scores
