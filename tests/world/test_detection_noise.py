import numpy as np
import pytest
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.model.geodesy import pairs_within
from cgrdqn.perception.fusion import Scene, fuse
from cgrdqn.world.detection_noise import Noise, noisy_scans
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import FIRST_VALIDATION_SEED, World
from cgrdqn_cli.main import app
from support.running import ROOT

TRACKS = ROOT / "examples/tracks.xml"
LEVELS = np.array([3, 2, 0, 3])


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    out = tmp_path_factory.mktemp("tracks") / "junction.toml"
    options = ["--tracks", str(TRACKS), "--drones", "4", "--per-site", "4", "--out", str(out)]
    assert CliRunner().invoke(app, ["scenario", *options]).exit_code == 0
    return World(load_scenario(str(out)), FIRST_VALIDATION_SEED)


def test_scans_have_the_stated_noise(world):
    rng, errors_m, false = np.random.default_rng(0), [], []
    for time_s in range(40):
        taken = noisy_scans(world, LEVELS, time_s, Noise(pose_m=0, spread_s=2), rng)
        assert {each.scan.drone for each in taken} == set(np.array(world.placement.drone_ids)[LEVELS > 0])
        for each in taken:
            truth = world.track_replay.vehicles(each.scan.time_s)
            found, vehicle, apart_m = pairs_within(each.scan.detections.position, truth.position, 10)
            errors_m += apart_m[each.vehicle[found] == truth.id[vehicle]].tolist()
            false.append(np.count_nonzero(each.vehicle < 0))
    assert np.mean(np.square(errors_m)) == pytest.approx(2, rel=0.15)
    assert np.mean(false) == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("velocity_m_s", [0.5, None])
def test_most_false_detections_on_a_quiet_road_are_discounted(world, velocity_m_s):
    rng, counts, state = np.random.default_rng(1), [], world.true_state()
    scene = Scene(state.sites.position, np.array([50.0]), state.sigma_m, state.omega)
    for time_s in range(40):
        taken = noisy_scans(world, LEVELS, time_s, Noise(spread_s=2, velocity_m_s=velocity_m_s), rng)
        (figure,) = fuse([each.scan for each in taken], scene)
        true = np.count_nonzero(world.track_replay.vehicles(figure.time_s).site == 0)
        counts.append((figure.vehicles, figure.detected, true))
    fused, detected, true = np.mean(counts, axis=0)
    assert abs(fused - true) < 0.4 * (detected - true)


def test_a_world_without_tracks_is_refused():
    with pytest.raises(InputError, match="--tracks"):
        noisy_scans(World(load_scenario("reference"), 0), LEVELS, 0, Noise(), np.random.default_rng(0))
