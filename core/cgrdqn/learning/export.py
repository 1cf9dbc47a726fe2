"""Exporting a torch network to a policy file, and importing it again."""

import logging
import warnings
from pathlib import Path

import onnx
import torch

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.learning.network import QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.scheduling.features import NEIGHBOURS, PLAN_FEATURES, STATE_FEATURES
from cgrdqn.scheduling.policy import FORMAT, FORMAT_KEY, MANIFEST_KEY, Manifest, Policy, feature_list


def export_policy(network: QNetwork, recipe: Recipe, provenance: dict[str, object], path: Path) -> None:
    drones = 5
    example = {
        "state": torch.zeros(drones, len(STATE_FEATURES)),
        "plan": torch.zeros(drones, len(PLAN_FEATURES)),
        "neighbours": torch.zeros(drones, NEIGHBOURS, dtype=torch.int64),
    }
    manifest = Manifest(
        features=feature_list(), emphasis=recipe.emphasis, recipe=recipe.model_dump() | provenance
    )
    metadata = {FORMAT_KEY: str(FORMAT), MANIFEST_KEY: manifest.model_dump_json()}
    export_network(network, example, ["trust", "lost", "weakened", "prices"], metadata, path, any_rows=True)


def export_network(
    network: torch.nn.Module,
    example: dict[str, torch.Tensor],
    outputs: list[str],
    metadata: dict[str, str],
    path: Path,
    any_rows: bool = False,
) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter warns about its own internals.
        program = torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=[{0: "drones"}] * len(example) if any_rows else None,
            optimize=False,  # Keeps the weights whole and under their own names, for `import_policy`.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node):
        part.ClearField("metadata_props")  # Stack traces, with the paths of the machine that trained it.
    onnx.helper.set_model_props(model, metadata)
    write_whole(path, model.SerializeToString())


def import_policy(policy: Policy, network: QNetwork) -> None:
    """Load a policy file's weights into `network`. The file has no value head, so that stays as it is."""
    stored = onnx.load_from_string(policy.content).graph.initializer
    weights = {weight.name: torch.tensor(onnx.numpy_helper.to_array(weight)) for weight in stored}
    own, named = network.state_dict(), [name for name, *_ in policy.manifest.features]
    try:
        # A policy trained on fewer features gives the others no weight, and one of format 1 has no setbacks.
        for layer in ("trust_branch", "setback_branch", "encoder"):
            if (given := weights.get(key := f"{layer}.0.weight")) is not None:
                columns = [[*STATE_FEATURES, *PLAN_FEATURES].index(name) for name in named[: given.shape[1]]]
                weights[key] = torch.zeros_like(own[key]).index_copy(1, torch.tensor(columns), given)
        fresh = {key: own[key] for key in own if key.startswith(("value_head.", "setback_branch."))}
        network.load_state_dict(fresh | weights)
    except RuntimeError:
        raise InputError(
            f"{policy.path}: its layers are not this release's, so it cannot be trained on"
        ) from None
