import json

import pytest
from typer.testing import CliRunner

from cgrdqn.perception.lidar.pointnet import PointNet
from cgrdqn_cli.main import app

pytest.importorskip("torch")
pytest.importorskip("onnxscript")


def test_the_shipped_file_was_trained_by_the_default_recipe():
    from cgrdqn.learning.pointnet import PointNetRecipe

    assert PointNet().manifest.recipe == PointNetRecipe().model_dump()


def test_the_command_learns_and_writes_a_file_that_scores_as_the_torch_network_did(tmp_path):
    from cgrdqn.learning.pointnet_examples import examples_of, joined, scene_of

    options = ["--out", str(tmp_path / "new"), "--scenes", "4", "--steps", "50", "--seed", "3", "--json"]
    result = CliRunner().invoke(app, ["train-pointnet", *options])
    assert result.exit_code == 0, result.output
    reported, network = json.loads(result.stdout)["validation"], PointNet(tmp_path / "new" / "pointnet.onnx")
    held = joined([examples_of(scene_of("validation", view, 0, seed=3)) for view in ("air", "road")])
    called = network.judge(held.points, held.summary)[0] >= network.manifest.threshold
    assert held.is_vehicle[called].mean() == pytest.approx(reported["precision"], abs=0.01)
    assert reported["precision"] > 1.5 * held.is_vehicle.mean()
    assert network.manifest.recipe["steps"] == 50
