"""cgrdqn train: a policy file from simulated episodes."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.options import SeedOption
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, progress_bar, results


def train(
    out: Annotated[
        Path, typer.Option(help="The folder for the policy, its checkpoint and logs.", metavar="DIR")
    ],
    scenario: Annotated[
        list[str] | None, typer.Option(help="A name or a file; repeatable. Default: a mix of sizes.")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="Of Q-learning. The other stages scale with it.")
    ] = None,
    seed: SeedOption = 0,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", help="Any setting of the recipe; repeatable.", metavar="NAME=VALUE"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a CGR-DQN policy. After Ctrl-C, the same command carries on."""
    if not all(map(find_spec, ("torch", "onnxscript", "tensorboard"))):
        raise InputError(
            "training needs the train extra. In the checkout: pip install -c constraints.txt '.[train]'"
        )
    from cgrdqn.learning.recipe import make_recipe
    from cgrdqn.learning.trainer import Trainer, mixed_scenarios
    from cgrdqn.world.scenario import load_scenario

    recipe = make_recipe(seed, episodes, setting or [])
    trainer = Trainer(
        [load_scenario(name) for name in scenario] if scenario else mixed_scenarios(), recipe, out
    )
    try:
        with progress_bar() as bar:
            task = bar.add_task("episodes", total=recipe.trust_episodes + recipe.episodes)
            trainer.run(lambda done: bar.update(task, completed=done))
    except KeyboardInterrupt:
        notes.print("Stopped. The same command carries on from the last validation.")
        raise
    best = trainer.best
    if as_json:
        print_json(
            {"policy": str(trainer.policy_path), "validations": [asdict(v) for v in trainer.validations]}
        )
    else:
        results.print(
            f"Wrote {trainer.policy_path}, from episode {best.episode}. On validation seeds it met "
            f"{best.met_share:.1%} of site-slots for {best.sensing_wh:.2f} Wh an episode."
        )
