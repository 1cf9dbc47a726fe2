import json

import numpy as np
import pytest

from cgrdqn.errors import InputError
from cgrdqn.scheduling.policy import SHIPPED, Policy

onnx = pytest.importorskip("onnx", reason="editing a policy file needs the train extra")


def set_manifest(model, change):
    entry = next(entry for entry in model.metadata_props if entry.key == "cgrdqn.manifest")
    entry.value = json.dumps(change(json.loads(entry.value)))


def newer_format(model):
    next(entry for entry in model.metadata_props if entry.key == "cgrdqn.format").value = "3"


def nan_weights(model):
    for weights in model.graph.initializer:
        weights.raw_data = np.full(weights.dims, np.nan, np.float32).tobytes()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.ClearField("metadata_props"), "not a cgrdqn policy"),
        (newer_format, "policy format 3; this release reads up to 2"),
        (
            lambda model: set_manifest(model, lambda m: m | {"features": [["luck", 0, 1], *m["features"]]}),
            "cannot give it the feature 'luck'",
        ),
        (lambda model: set_manifest(model, lambda m: m | {"emphasis": 3}), "bad manifest: emphasis"),
        (lambda model: model.graph.output.pop(), "does not run"),
        (nan_weights, "not three finite numbers"),
    ],
)
def test_a_mismatch_is_refused_on_loading(tmp_path, damage, message):
    model = onnx.load(SHIPPED)
    damage(model)
    onnx.save(model, tmp_path / "bad.onnx")
    with pytest.raises(InputError, match=f"bad.onnx: .*{message}"):
        Policy(tmp_path / "bad.onnx")


@pytest.mark.parametrize("content", [b"", b"not a network", SHIPPED.read_bytes()[:5000]], ids=len)
def test_other_bytes_are_refused(tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(InputError, match="not an ONNX network"):
        Policy(tmp_path / "bad.onnx")


def test_the_shipped_file_holds_no_trace_of_the_machine_that_made_it():
    assert b".py" not in SHIPPED.read_bytes()
