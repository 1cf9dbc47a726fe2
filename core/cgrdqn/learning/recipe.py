"""How a policy is trained. The file that training writes carries its recipe."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationError

from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.model.settings import Frozen
from cgrdqn.scheduling.emphasis import Emphasis

_Positive = Annotated[int, Field(ge=1)]
_Rate = Annotated[float, Field(gt=0, le=1)]


class Recipe(Frozen):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    emphasis: Emphasis = Emphasis()

    trust_episodes: Annotated[int, Field(ge=0)] = 200
    """Episodes for fitting trust and setbacks, which are fitted first and then frozen."""
    trust_slots: _Positive = 150
    trust_updates: _Positive = 6_000
    trust_quantile: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The quantile of true over predicted quality that trust fits. Lower meets more sites, for more power."""
    lost_upload_weight: Annotated[float, Field(ge=0, le=1)] = 0.07
    """How much a slot in which no upload arrives counts as lost. G already allows for that on average, so
    this buys achieved slots, for power."""

    episodes: _Positive = 126
    """Episodes of Q-learning."""
    episode_slots: _Positive = 100
    slots_per_update: _Positive = 4
    replay: _Positive = 50_000
    batch: Annotated[int, Field(ge=2)] = 64
    learning_rate: _Rate = 3e-4
    gamma: Annotated[float, Field(ge=0, lt=1)] = 0.95
    tau: _Rate = 0.001
    epsilon_decay: _Rate = 0.995
    """The factor on epsilon after each episode. Epsilon starts at 1."""
    twin_weight: Annotated[float, Field(ge=0)] = 30
    """Weight of the difference between two actions' TD errors in one state. 0 is the published loss."""
    realised_reward: bool = False
    """Whether the TD target takes the realised reward, as published, or the predicted one."""

    validate_every: _Positive = 42
    validation_episodes: _Positive = 5
    """Episodes of each scenario in a validation."""

    def world_slots(self, episodes: int) -> int:
        """Return the slots simulated after `episodes`, twins included. Baselines get the same budget."""
        return self.trust_episodes * self.trust_slots + 2 * episodes * self.episode_slots


# The best of three settings each on validation seeds. All three tied for a2c.
_BASELINES = {"a2c": {"learning_rate": 7e-4, "gamma": 0.5}, "ppo": {"learning_rate": 1e-3, "gamma": 0.5}}


def make_recipe(scheduler: str, seed: int, episodes: int | None, settings: Sequence[str]) -> Recipe:
    """Return the default recipe, scaled down if `episodes` is fewer, with NAME=VALUE `settings` applied."""
    default = Recipe(seed=seed)
    fields: dict[str, Any] = default.model_dump() | _BASELINES.get(scheduler, {})
    if episodes:
        share = min(1, episodes / default.episodes)
        for name in ("trust_episodes", "trust_updates", "validation_episodes"):
            fields[name] = math.ceil(fields[name] * share)
        fields["episodes"] = episodes
    for setting in settings:
        name, _, value = setting.partition("=")
        emphasis = name.removeprefix("emphasis.")
        (fields if emphasis == name else fields["emphasis"])[emphasis] = value
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"--set {describe_invalid(error.errors())}") from None
