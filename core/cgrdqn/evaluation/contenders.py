"""Finds the schedulers for a comparison by name."""

import pkgutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.evaluation.ablations import ablations
from cgrdqn.evaluation.planner import plan_ahead
from cgrdqn.model.arrays import Ints
from cgrdqn.model.state import FleetState
from cgrdqn.scheduling import model_free
from cgrdqn.scheduling.margin import Margin
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.registry import built_ins
from cgrdqn.world.episode import Episode

Decide = Callable[[FleetState], Ints]


def contender(name: str, policy: Policy) -> Callable[[Episode], Ints]:
    """Return a fresh scheduler for one episode. All but the planner see only what the service would."""
    if name == "planner":
        return partial(plan_ahead, emphasis=policy.emphasis)
    decide = scheduler_named(name, policy)
    return lambda episode: decide(episode.state)


def scheduler_named(name: str, policy: Policy) -> Decide:
    """Return the scheduler for a built-in name, NAME=FILE, cgr-dqn/ABLATION, or a user's module:Class."""
    kind, _, file = name.partition("=")
    if kind in model_free.NAMES:
        return model_free.load_baseline(kind, Path(file) if file else None).decide
    if kind == "margin" and file:
        return Margin(_margin(file)).decide
    if kind == "cgr-dqn" and file:
        name, policy = kind, Policy(Path(file))
    known: dict[str, Decide] = {scheduler.name: scheduler.decide for scheduler in built_ins(policy)}
    known |= {f"cgr-dqn/{part}": decide for part, decide in ablations(policy).items()}
    if name in known:
        return known[name]
    if ":" in name:
        return _plugged_in(name)
    choices = ", ".join([*known, *model_free.NAMES])
    raise InputError(f"no scheduler {name!r}. Choose from {choices}, or module:Class")


def _margin(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (margin := float(text)) < 1:
            return margin
    raise InputError(f"margin={text:.20}: expected an accuracy to add to the threshold, such as margin=0.04")


def _plugged_in(name: str) -> Decide:
    try:
        own = pkgutil.resolve_name(name)().decide
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: expected a class with no arguments and a decide(state) method: {error}"
        ) from None

    def decide(state: FleetState) -> Ints:
        levels = np.asarray(own(state))
        if levels.shape != state.eligible.shape or levels.dtype.kind not in "iu":
            raise InputError(
                f"{name}: decide must return one whole number for each of {len(state.eligible)} drones"
            )
        if not state.allows(levels):
            raise InputError(
                f"{name}: its schedule is not allowed. state.cut_to_allowed(levels, order) makes it so"
            )
        return levels.astype(np.int64)

    return decide
