"""The files that release dc19fb5 read, and the programs that its docs showed, work as they did."""

import asyncio
import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from cgrdqn.agent import Agent, CameraPose, DroneState, Pose
from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.errors import CgrdqnError
from cgrdqn.model.outcome import evaluate
from cgrdqn.perception.fusion import Scene, fuse, merged_vehicles
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.scans import Scan
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.world.scanner import scan
from support.detectors import frame_with
from support.released import RELEASED, differences
from support.running import SITE, TOKEN, cgrdqn, environment, process, served, until

EXAMPLES = RELEASED / "examples"
OUTPUTS = json.loads((RELEASED / "outputs-1.json").read_text())
SCENARIOS = ("scenario-1-grid.toml", "scenario-1-places.toml")
POSE = Pose(lat=SITE["lat"], lon=SITE["lon"], height_m=60, pitch_deg=-90)
CARS = np.array([(SITE["lat"] + n * 1e-4, SITE["lon"]) for n in (-1, 0, 1)])


@pytest.fixture(scope="module")
def cloud():
    """A scan of the cars, as a KITTI .bin."""
    points = scan(POSE, CARS, np.random.default_rng(0), clutter_per_ha=0)
    return np.pad(points, ((0, 0), (0, 1))).astype("<f4").tobytes()


def printed(*words):
    run = cgrdqn(*words, "--json", cwd=EXAMPLES)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_the_policy_gives_the_snapshot_the_schedule_that_it_gave():
    plan = printed("plan", "snapshot.json", "--policy", RELEASED / "policy-1.onnx")
    assert differences(plan, OUTPUTS["plan"]) == [
        "[sites][1][cause]: was 'no_drone_in_reach', is 'drone_unavailable'"
    ]


def test_the_scenarios_have_every_table_between_them():
    documents = [tomllib.loads((RELEASED / name).read_text()) for name in SCENARIOS]
    tables = {name for each in documents for name, value in each.items() if isinstance(value, dict | list)}
    common = {"limits", "conditions", "airframe", "sensing", "confidence", "reward"}
    assert tables == common | {"grid", "sites", "drones", "weather", "tracks"}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_example_scheduler_scores_on_a_scenario_what_it_scored(name):
    words = ["--scenario", RELEASED / name, "--schedulers", "nearest:Nearest", "--episodes", 1]
    (result,) = printed("evaluate", *words)["results"]
    then = dict(OUTPUTS[name])
    # These are sampled on the simulated vehicles, which the changelog says are other ones now.
    sampled = {key: then.pop(key) for key in ("modelled_accuracy", "measured_accuracy", "detected_share")}
    assert differences(result, then) == []
    assert differences(result, sampled, tolerance=0.05) == []


def test_the_profile_gives_the_commands_that_it_gave():
    profile = load_profile(str(RELEASED / "profile-1.toml"), relays=set())
    assert (profile.sensors, profile.unit_power_w, profile.component) == (("rgb",), 6, 100)
    stop, start = 2001, 2000  # MAV_CMD_IMAGE_STOP_CAPTURE and MAV_CMD_IMAGE_START_CAPTURE
    intervals_s = [(kind, params[1]) for level in range(4) for kind, params in profile.commands(level)]
    assert intervals_s == [(stop, 0), (start, 6), (start, 3), (start, 2)]


def test_the_example_drone_is_switched_on_and_its_detections_are_counted(service):
    fleet = service.new_fleet(stepped=False, slot_s=0.4)
    command = [sys.executable, EXAMPLES / "drone.py", service.url, fleet.id]
    with process(command, env=environment(CGRDQN_TOKEN=TOKEN), stdout=subprocess.DEVNULL):
        count = until(lambda: fleet.get("/sites")["sites"][0]["last_count"])
    fleet.ok("DELETE", "")
    assert count["vehicles"] == 1


def test_the_agent_uploads_a_cloud_and_is_told_that_an_image_needs_a_detector(cloud, policy):
    async def upload(url, fleet):
        async with Agent(url, fleet=fleet.id, drone="d1", token=TOKEN) as agent:
            running = asyncio.create_task(agent.run(DroneState, lambda level: None))
            await asyncio.to_thread(until, lambda: fleet.get("/drones")["drones"])
            await agent.upload_frame(cloud, POSE)
            camera = CameraPose(lat=POSE.lat, lon=POSE.lon, height_m=60, yaw_deg=90, fov_deg=84)
            with pytest.raises(CgrdqnError, match="no worker has a detector"):
                await agent.upload_frame(frame_with([], kind="JPEG"), camera)
            running.cancel()
            await asyncio.wait([running])

    with served("memory://", policy) as service:
        fleet = service.new_fleet(slot_s=60)  # The agent waits a slot for each reply.
        asyncio.run(upload(service.url, fleet))
        assert fleet.get("/frames")["outcomes"] == {"queued": 1}


def test_a_scan_is_searched_and_fused(cloud):
    found = Lidar().find(cloud, POSE)
    assert np.sort(found.position, axis=0) == pytest.approx(CARS, abs=2e-5)
    assert found.footprint.shape[1] == 2

    scans = [Scan(drone, "lidar", 0, (POSE.lat, POSE.lon), 0.9, found) for drone in ("d1", "d2")]
    scene = Scene(CARS[1:2], np.array([50.0]), np.array([80.0, 80.0]), np.array([0.5, 0.5]))
    (figure,) = fuse(scans, scene)
    assert (figure.detected, round(figure.vehicles)) == (3, 3)
    assert figure.low <= 3 <= figure.high
    assert np.sort(merged_vehicles(scans, scene).position, axis=0) == pytest.approx(CARS, abs=2e-5)


def test_evaluate_predicts_what_a_schedule_achieves():
    state = Snapshot.model_validate_json((EXAMPLES / "snapshot.json").read_text()).state()
    outcome = evaluate(state, np.array([command["level"] for command in OUTPUTS["plan"]["commands"]]))
    then = [OUTPUTS["plan"][name] for name in ("accuracy", "power_w", "reward")]
    assert [outcome.accuracy, outcome.power_w, outcome.reward] == pytest.approx(then, rel=1e-9)


def test_the_gymnasium_environment_gives_the_episode_that_it_gave():
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("cgrdqn.learning.environment:cgrdqn/Fleet-v0", scenario="reference")
    observation, _ = env.reset(seed=7)
    rewards = [env.step(np.full(10, 2))[1] for _ in range(3)]
    assert differences({"features": observation.size, "rewards": rewards}, OUTPUTS["gymnasium"]) == []
