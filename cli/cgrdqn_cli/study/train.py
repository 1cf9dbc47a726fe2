"""cgrdqn train: a policy file from simulated episodes."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.options import SeedOption, load_policy
from cgrdqn_cli.study import evaluate
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, printable, progress_bar, results

if TYPE_CHECKING:
    from cgrdqn.learning.baseline_trainer import BaselineTrainer
    from cgrdqn.learning.recipe import Recipe
    from cgrdqn.learning.trainer import Trainer
    from cgrdqn.world.scenario import Scenario

Learner = Literal["cgr-dqn", "cgr-dqn-published", "dqn", "a2c", "ppo"]


def train(
    out: Annotated[
        Path, typer.Option(help="The folder for the policy, its checkpoint and logs.", metavar="DIR")
    ],
    scenario: Annotated[
        list[str] | None, typer.Option(help="A name or a file; repeatable. Default: a mix.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="'shipped', or a policy file. Default: from scratch.", metavar="POLICY"),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="Of Q-learning. The other stages scale with it.")
    ] = None,
    seed: SeedOption = 0,
    scheduler: Annotated[Learner, typer.Option(help="Or train one of the learned baselines.")] = "cgr-dqn",
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", help="Any setting of the recipe; repeatable.", metavar="NAME=VALUE"),
    ] = None,
    compare: Annotated[int | None, typer.Option(min=0, help="Episodes of the closing comparison.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a policy, and compare it with margin and the shipped one. It resumes after Ctrl-C."""
    if not all(map(find_spec, ("torch", "onnxscript", "tensorboard", "stable_baselines3"))):
        raise InputError(
            "training needs the train extra. In the checkout: pip install -c constraints.txt '.[train]'"
        )
    from cgrdqn.learning.recipe import make_recipe
    from cgrdqn.learning.trainer import mixed_scenarios
    from cgrdqn.world.scenario import load_scenario

    recipe = make_recipe(scheduler, seed, episodes, setting or [])
    scenarios = [load_scenario(name) for name in scenario] if scenario else mixed_scenarios()
    if scheduler != "cgr-dqn" and (start or len(scenario or []) > 1):
        raise InputError(f"{scheduler} trains from scratch, on one scenario")
    trainer = _trainer(scheduler, scenarios, recipe, out, start)
    try:
        with progress_bar() as bar:
            task = bar.add_task("training", total=recipe.trust_episodes + recipe.episodes)
            trainer.run(lambda done: bar.update(task, completed=done))
    except KeyboardInterrupt:
        notes.print("Stopped. The same command carries on from the last checkpoint, if there is one.")
        raise

    count = 2 * recipe.validation_episodes if compare is None else compare
    seeds = range(evaluate.COMPARISON_SEED, evaluate.COMPARISON_SEED + count)
    names = [f"{scheduler}={trainer.policy_path}", "margin", "cgr-dqn"]
    found = evaluate.compare(scenarios[0], names, seeds, load_policy(None), jobs=1) if count else None
    if as_json:
        curve = [asdict(validation) for validation in trainer.validations]
        compared = found.results() if found else []
        print_json({"policy": str(trainer.policy_path), "validations": curve, "results": compared})
        return
    kept = "the starting policy" if trainer.best.episode < 0 else f"that of episode {trainer.best.episode}"
    results.print(f"Wrote {trainer.policy_path}. The best on validation seeds was {kept}.", soft_wrap=True)
    if found:
        results.print(
            f"On {count} fresh episodes of {printable(scenarios[0].name)} (cgr-dqn is the shipped one):\n"
        )
        evaluate.show(found)


def _trainer(
    scheduler: str, scenarios: "list[Scenario]", recipe: "Recipe", out: Path, start: str | None
) -> "Trainer | BaselineTrainer":
    if scheduler != "cgr-dqn":
        from cgrdqn.learning.baseline_trainer import BaselineTrainer

        return BaselineTrainer(scheduler, scenarios[0], recipe, out)
    from cgrdqn.learning.trainer import Trainer

    initial = load_policy(None if start == "shipped" else Path(start)) if start else None
    return Trainer(scenarios, recipe, out, initial)
