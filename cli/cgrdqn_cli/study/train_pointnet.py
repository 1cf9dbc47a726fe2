"""cgrdqn train-pointnet: the LiDAR's vehicle classifier, from ray-cast streets."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli.options import SeedOption
from cgrdqn_cli.terminal import JsonFlag, print_json, progress_bar, results


def train_pointnet(
    out: Annotated[Path, typer.Option(help="The folder for pointnet.onnx.", metavar="DIR")],
    seed: SeedOption = 0,
    scenes: Annotated[
        int | None,
        typer.Option(min=1, max=20_000, help="From the air, and as many from the road. Default: as shipped."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=10, help="Of gradient descent. Default: as shipped.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train the network that tells vehicles from clutter in point clouds. It takes a few minutes."""
    if not all(map(find_spec, ("torch", "onnxscript"))):
        raise InputError(
            "this needs the train extra. In the checkout: pip install -c constraints.txt '.[train]'"
        )
    from cgrdqn.learning.pointnet import PointNetRecipe, train

    given = {"seed": seed, "scenes": scenes, "steps": steps}
    recipe = PointNetRecipe.model_validate(
        {name: value for name, value in given.items() if value is not None}
    )
    out.mkdir(parents=True, exist_ok=True)
    path = out / "pointnet.onnx"
    with progress_bar() as bar:
        task = bar.add_task("training", total=100)
        figures = train(recipe, path, lambda share: bar.update(task, completed=round(100 * share)))
    if as_json:
        print_json({"model": str(path), "validation": figures})
        return
    results.print(
        f"Wrote {path}. On the clusters of validation scenes, precision is {figures['precision']:.3f} "
        f"and recall {figures['recall']:.3f}, at a threshold of {figures['threshold']:g}.",
        soft_wrap=True,
    )
