"""Between a torch network and a policy file."""

import logging
import warnings
from pathlib import Path

import onnx
import torch

from cgrdqn.errors import InputError
from cgrdqn.learning.network import QNetwork
from cgrdqn.learning.recipe import Recipe
from cgrdqn.scheduling.features import NEIGHBOURS, PLAN_FEATURES, STATE_FEATURES
from cgrdqn.scheduling.policy import FORMAT, FORMAT_KEY, MANIFEST_KEY, Manifest, Policy, feature_list


def export_policy(network: QNetwork, recipe: Recipe, provenance: dict[str, object], path: Path) -> None:
    drones = 5
    example = (
        torch.zeros(drones, len(STATE_FEATURES)),
        torch.zeros(drones, len(PLAN_FEATURES)),
        torch.zeros(drones, NEIGHBOURS, dtype=torch.int64),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # The exporter warns about its own internals.
        program = torch.onnx.export(
            network.eval(),
            example,
            input_names=["state", "plan", "neighbours"],
            output_names=["trust", "prices"],
            dynamic_shapes=[{0: "drones"}] * len(example),
            optimize=False,  # Keeps the weights whole and under their own names, for `import_policy`.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node):
        part.ClearField("metadata_props")  # Stack traces, with the paths of the machine that trained it.
    manifest = Manifest(
        features=feature_list(), emphasis=recipe.emphasis, recipe=recipe.model_dump() | provenance
    )
    onnx.helper.set_model_props(model, {FORMAT_KEY: str(FORMAT), MANIFEST_KEY: manifest.model_dump_json()})
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def import_policy(policy: Policy, network: QNetwork) -> None:
    """Loads a policy file's weights into `network`, to train on from them."""
    stored = onnx.load_from_string(policy.content).graph.initializer
    try:
        network.load_state_dict({w.name: torch.tensor(onnx.numpy_helper.to_array(w)) for w in stored})
    except RuntimeError:
        raise InputError(
            f"{policy.path}: its layers are not this release's, so it cannot be trained on"
        ) from None
