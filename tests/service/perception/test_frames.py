"""Raw frames through the queue, with real workers on a real Redis."""

import asyncio
import json
import signal
import threading
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pytest
import redis

from cgrdqn.perception.camera import Camera
from cgrdqn.perception.gains import frame_gains
from cgrdqn.perception.lidar import Lidar
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn.scheduling.snapshot import Snapshot
from cgrdqn.world.scanner import drone_pose, scan
from cgrdqn_service.perception.worker import Worker
from cgrdqn_service.store import Store
from cgrdqn_service.store.perception import frames
from cgrdqn_service.store.private import private_server
from support.detectors import frame_with, tiny_detector
from support.running import CGRDQN, SITE, cgrdqn, environment, process, served, until

POSE = dict(drone_pose(SITE["lat"], SITE["lon"]))
IMAGE = frame_with([(160, 160), (190, 160), (130, 120)])
FLAT_GROUND = pcd_bytes(np.array([(60, x, y) for x in range(20) for y in range(20)], np.float32))
EMPTY_ROAD = pcd_bytes([(60, x / 2, y / 2) for x in range(-40, 40) for y in range(-40, 40)])


@pytest.fixture
def fleet(own_redis, policy):
    """The queue is the whole service's, so each test has its own."""
    with served(own_redis.url, policy) as service:
        fleet = service.new_fleet()
        fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
        yield fleet


def send(fleet, content, seq, drone="d1", media_type="application/octet-stream", route=None, age_ms=0):
    route = route or ("clouds" if content.startswith(b"#") else "images")
    query = POSE | {"boot": 1, "seq": seq, "age_ms": age_ms} | ({"fov_deg": 90} if route == "images" else {})
    url = f"/v1/fleets/{fleet.id}/drones/{drone}/{route}"
    return fleet.http.post(url, params=query, content=content, headers={"Content-Type": media_type})


def outcomes(fleet):
    until(lambda: not fleet.get("/frames")["waiting"])
    return fleet.get("/frames")["outcomes"]


@contextmanager
def working(redis_url, fleet, **finders):
    worker = Worker(Store(redis_url), finders)
    thread = threading.Thread(target=asyncio.run, args=(worker.run(),))
    thread.start()
    try:
        until(lambda: "rgb" not in finders or fleet.get("/frames")["workers"]["rgb"])
        yield
    finally:
        worker.stop()
        thread.join()


@pytest.mark.patient
@pytest.mark.trial
def test_a_killed_workers_frame_is_taken_over_and_counted_once(fleet, own_redis, tmp_path):
    cars = np.array([(SITE["lat"] + n * 1e-4, SITE["lon"]) for n in range(-2, 3)])
    cloud = pcd_bytes(
        scan(drone_pose(SITE["lat"], SITE["lon"]), cars, np.random.default_rng(0), clutter_per_ha=0)
    )
    command, env = [*CGRDQN, "worker"], environment(CGRDQN_REDIS_URL=own_redis.url)
    with process(command, env=env) as doomed, own_redis.client() as store:
        # Stopped while it waits for a frame, it is handed the next one and never gets to it.
        def is_stopped_waiting():
            doomed.send_signal(signal.SIGSTOP)
            if store.info()["blocked_clients"] and send(fleet, cloud, 1).is_success:
                return True
            doomed.send_signal(signal.SIGCONT)
            return False

        until(lambda: fleet.get("/frames")["workers"]["lidar"])
        until(is_stopped_waiting)
        doomed.kill()
        with process([*command, "--detector", tiny_detector(tmp_path / "tiny.onnx")], env=env) as heir:
            assert outcomes(fleet) == {"queued": 1, "processed": 1}
            fleet.step()
            assert send(fleet, IMAGE, 2).json() == {"outcome": "queued", "backlog": 1}
            assert send(fleet, IMAGE, 2).json()["outcome"] == "repeat"
            assert outcomes(fleet) == {"queued": 2, "processed": 2}
            fleet.step()
        assert (
            heir.returncode,
            store.get("cgrdqn:frames:lidar:bytes"),
            store.xlen("cgrdqn:frames:lidar"),
        ) == (
            0,
            b"0",
            0,
        )
    assert [figure["detected"] for figure in fleet.get("/sites/market/traffic")["figures"]] == [3, 5]


def test_a_frame_finished_twice_counts_once_and_one_that_keeps_killing_workers_is_set_aside(
    fleet, own_redis, monkeypatch
):
    monkeypatch.setattr(frames, "TAKEOVER_MS", 0)
    send(fleet, FLAT_GROUND, 1)

    async def take(times, finish):
        store = Store(own_redis.url)
        await store.frames.join(["lidar"])
        for frame in [await store.frames.take(f"worker-{n}", "lidar", wait=False) for n in range(times)][
            :finish
        ]:
            await store.frames.finish(frame, "expired")
        await store.connection.aclose()

    asyncio.run(take(2, finish=2))
    assert outcomes(fleet) == {"queued": 1, "expired": 1}
    send(fleet, FLAT_GROUND, 2)
    asyncio.run(take(3, finish=0))
    with working(own_redis.url, fleet, lidar=None):
        assert outcomes(fleet)["set_aside"] == 1
    assert "3 workers in turn stopped" in fleet.get("/frames")["set_aside"][0]["cause"]


def test_a_bad_frame_is_refused_or_set_aside_with_its_cause_and_the_next_is_still_read(
    fleet, own_redis, tmp_path
):
    refused = send(fleet, IMAGE, 1)
    assert (refused.status_code, "cgrdqn worker --detector" in refused.text) == (409, True)
    middle = len(IMAGE) // 2
    garbled = IMAGE[:middle] + bytes(40) + IMAGE[middle + 40 :]
    camera = Camera(tiny_detector(tmp_path / "tiny.onnx"))

    def find(content, pose):
        return camera.find(garbled if pose.seq == 2 else content, pose)

    with working(own_redis.url, fleet, rgb=find):
        for bad in (
            send(fleet, IMAGE[:middle], 1),
            send(fleet, IMAGE, 1, media_type="image/jpeg"),
            send(fleet, FLAT_GROUND, 1, route="images"),
            send(fleet, IMAGE, 1, route="clouds"),
            send(fleet, FLAT_GROUND[:-5], 1),
            send(fleet, b"", 1, route="clouds"),
        ):
            assert bad.status_code == 422, bad.text
        assert send(fleet, IMAGE + bytes(32_000_000), 1).status_code == 413
        send(fleet, IMAGE, 2), send(fleet, IMAGE, 3)
        assert outcomes(fleet) == {"queued": 2, "set_aside": 1, "processed": 1}
    (aside,) = fleet.get("/frames")["set_aside"]
    assert (aside["drone"], aside["seq"], "PNG" in aside["cause"]) == ("d1", 2, True)


def test_a_full_queue_says_so_a_backlog_counts_as_load_and_schedules_go_on(fleet, monkeypatch):
    monkeypatch.setattr(frames, "MAX_QUEUED_FRAMES", 10)
    fleet.report("d1", 1, load=0)
    replies = [
        send(fleet, FLAT_GROUND, seq, drone)
        for drone, count in (("d1", 9), ("d2", 3))
        for seq in range(1, count + 1)
    ]
    assert [reply.status_code for reply in replies] == [200] * 8 + [429] + [200, 200, 429]
    assert "already has 8 frames waiting" in replies[8].text
    assert ("No `cgrdqn worker` is running" in replies[-1].text, replies[-1].headers["Retry-After"]) == (
        True,
        "1",
    )
    fleet.report("d1", 2, load=0, sensors=["lidar"])
    schedule = fleet.step()
    fidelity = {1: 0.7, 2: 0.88, 3: 1}[schedule["commands"][0]["level"]]
    assert schedule["accuracy"] == pytest.approx(0.92 * fidelity * 0.7 * (1 - 0.1 * 1**2))


def test_frames_that_no_worker_takes_expire_and_those_of_a_deleted_fleet_touch_no_new_one(
    fleet, own_redis, monkeypatch
):
    send(fleet, FLAT_GROUND, 1)
    fleet.ok("DELETE", ""), fleet.ok("PUT", "", {"sites": [SITE], "stepped": True})
    send(fleet, FLAT_GROUND, 1)
    monkeypatch.setattr(frames, "LONGEST_WAIT_MS", 0)
    assert outcomes(fleet) == {"queued": 1, "expired": 1}
    with own_redis.client() as store:
        until(lambda: not store.keys("cgrdqn:frame:*"))
        assert (store.xlen("cgrdqn:frames:lidar"), store.get("cgrdqn:frames:lidar:bytes")) == (0, b"0")


def test_frames_worth_too_little_are_dropped_unread_but_count_as_delivered(fleet, own_redis):
    def next_slot(seq):
        for _ in range(2):
            fleet.report("d1", seq := seq + 1)
            fleet.step()

    next_slot(0)
    assert [send(fleet, FLAT_GROUND, seq).json()["outcome"] for seq in (1, 2, 3)] == [
        "queued",
        "low_gain",
        "low_gain",
    ]
    assert [send(fleet, FLAT_GROUND, seq, age_ms=1_100).json()["outcome"] for seq in (4, 5)] == [
        "queued",
        "low_gain",
    ]
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": -30, "visibility_m": 200})
    next_slot(2)
    with own_redis.client() as store:
        store.zadd("cgrdqn:workers", {"rgb w": store.time()[0] * 1000})
    assert [send(fleet, *frame).json()["outcome"] for frame in ((IMAGE, 6), (FLAT_GROUND, 7))] == [
        "low_confidence",
        "queued",
    ]
    next_slot(4)
    assert fleet.get("/drones")["drones"][0]["delivery"] == 1


def test_drones_that_make_each_other_redundant_do_not_all_lose_their_frames():
    drones = [SITE | {"id": f"d{n}", "level": 3, "sensors": ["lidar"]} for n in range(4)]
    state = Snapshot.model_validate({"sites": [SITE], "drones": drones}).state()
    gains = frame_gains(state, np.full(4, 3))
    assert gains == pytest.approx(np.array([(0, 0.92 * 0.08**n) for n in range(4)]))


@pytest.mark.trial
def test_the_demo_runs_the_raw_path_with_a_worker(redis_server, tmp_path):
    (tmp_path / "street.png").write_bytes(IMAGE)
    raw = ["--clouds", "--frames", tmp_path, "--detector", tiny_detector(tmp_path / "tiny.onnx")]
    result = cgrdqn("demo", "--weather", "day", "--loss", 0, "--slots", 4, "--json", *raw)
    assert result.returncode == 0, result.stderr
    counts = json.loads(result.stdout)["frames"]
    assert counts["processed"] == counts["queued"] >= 8


def test_a_whole_sweep_of_2048_by_128_with_two_returns_is_read_and_cannot_fill_the_queue(fleet, own_redis):
    records = np.zeros((2 * 2048 * 128, 12), "<f4")  # 48 bytes a point, as Ouster's ROS driver lays them out.
    records[:, :3] = np.random.default_rng(0).uniform([60, -70, -70], [60, 70, 70], (len(records), 3))
    fields = "FIELDS x y z _\nSIZE 4 4 4 1\nTYPE F F F U\nCOUNT 1 1 1 36"
    sweep = f"# .PCD v0.7\n{fields}\nWIDTH 4096\nHEIGHT 128\nDATA binary\n".encode() + records.tobytes()
    assert send(fleet, sweep, 1).json()["outcome"] == "queued"
    assert "already has 1 frames waiting" in send(fleet, sweep, 2).text
    with working(own_redis.url, fleet, lidar=Lidar().find):
        assert outcomes(fleet) == {"queued": 1, "refused": 1, "processed": 1}


@pytest.mark.parametrize(
    "option", ["protocol=2", "protocol=3", "legacy_responses=no", "decode_responses=yes"]
)
def test_no_option_in_the_url_changes_what_service_and_worker_read(own_redis, policy, option):
    url = f"{own_redis.url}?{option}"
    with served(url, policy) as service:
        fleet = service.new_fleet()
        fleet.report("d1", 1)
        with working(url, fleet, lidar=Lidar().find):
            send(fleet, EMPTY_ROAD, 1)
            assert outcomes(fleet) == {"queued": 1, "processed": 1}
        assert fleet.step()["commands"][0]["level"] > 0
        routes = ("/totals", "/audit", "/view", "/timeline", "/traffic", "/drones/d1/load")
        assert all(fleet.call("GET", route).is_success for route in routes)


def test_stopped_and_killed_workers_leave_the_group_but_not_with_a_frame(fleet, own_redis, monkeypatch):
    def consumers():
        with own_redis.client() as store:
            return [each["name"] for each in store.xinfo_consumers("cgrdqn:frames:lidar", "workers")]

    with working(own_redis.url, fleet, lidar=Lidar().find):
        send(fleet, EMPTY_ROAD, 1), outcomes(fleet)
        assert len(consumers()) == 1
    assert (consumers(), fleet.get("/frames")["workers"]["lidar"]) == ([], 0)

    async def die():
        store = Store(own_redis.url)
        idle, _ = [await store.frames.take(name, "lidar", wait=False) for name in ("idle", "busy")]
        monkeypatch.setattr(frames, "TAKEOVER_MS", -1)
        await store.frames.finish(idle, "expired")
        await store.frames.forget_gone_workers()
        await store.aclose()

    send(fleet, EMPTY_ROAD, 2), send(fleet, EMPTY_ROAD, 3)
    asyncio.run(die())
    assert consumers() == [b"busy"]


def test_a_worker_finds_the_private_store_again_after_a_restart(redis_server, tmp_path):
    with ExitStack() as later:
        worker = None
        for _ in range(2):
            with private_server(redis_server, tmp_path) as url, redis.Redis.from_url(url) as store:
                command = [*CGRDQN, "worker", "--data-dir", tmp_path]
                worker = worker or later.enter_context(process(command, env=environment()))
                store.delete("cgrdqn:workers")
                until(partial(store.zcard, "cgrdqn:workers"))
        assert worker.poll() is None
