import asyncio
import json
import threading

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from cgrdqn.agent import Agent, CameraPose
from cgrdqn.errors import InputError
from cgrdqn.model.geodesy import displace
from cgrdqn.video.aboard import upload_video
from cgrdqn.video.follower import Follower
from cgrdqn.video.frames import Frame, Video
from cgrdqn.video.ground import PosedGround
from cgrdqn.video.models import open_camera
from cgrdqn_cli.main import app
from cgrdqn_cli.study import video_options
from support.detectors import tiny_detector
from support.needs import real_data
from support.running import SITE, until
from support.videos import ACROSS, SIZE, camera, picture, road, traffic, write_video

HERE = np.array([[SITE["lat"], SITE["lon"]]])
POSE = {"lat": SITE["lat"], "lon": SITE["lon"], "height_m": 45.75, "fov_deg": 90}
"""A car of 16 px is 4.5 m long."""
POSE_OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in POSE.items()]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_detector(tmp_path_factory.mktemp("model") / "tiny.onnx", SIZE)


@pytest.fixture
def count(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lines.json").write_text(json.dumps(ACROSS))

    def run(*words):
        result = CliRunner().invoke(app, ["count", "--detector", str(model), "--json", *map(str, words)])
        return result.stdout and json.loads(result.stdout), result.exception

    return run


def test_lines_stay_on_the_ground_while_the_camera_turns_and_both_drawings_are_written(count):
    video = road("v.mp4", lambda time_s: camera(18 * time_s, (4 * time_s, 0)))
    found, _ = count(video, "--lines", "lines.json", "--picture", "p.png", "--annotated", "a.mp4")
    assert found["lines"] == [{"id": "across", "forward": 1, "backward": 3}]
    assert (found["video"], found["notes"]) == ({"frames": 26, "seconds": 4.9, "tracks": 4}, [])
    marked = list(Video("a.mp4").frames())
    assert marked[-1].time_s == pytest.approx(4.9)
    for pixels in (np.asarray(Image.open("p.png").convert("RGB")), marked[10].pixels):
        assert (np.ptp(pixels, axis=2) > 80).sum() > 100  # The video itself has no colour.


def test_on_bare_ground_the_traffic_is_not_taken_for_the_cameras_motion(count):
    found, _ = count(road("v.mp4", seed=None), "--lines", "lines.json")
    assert found["lines"] == [{"id": "across", "forward": 1, "backward": 3}]


def test_a_car_that_waits_on_a_line_counts_once(count):
    x_px = np.interp(np.arange(40), [0, 10, 30, 40], [100, 160, 160, 220]) + np.tile([-1, -1, 1, 1], 10)
    video = write_video("v.mp4", [(n / 10, picture([(x, 120)], seed=None)) for n, x in enumerate(x_px)])
    assert count(video, "--lines", "lines.json")[0]["lines"] == [
        {"id": "across", "forward": 0, "backward": 1}
    ]


def test_lines_count_nothing_in_another_scene_and_say_so(count):
    pictures = [(t, picture(traffic(t), seed=int(1.9 < t < 3.3))) for t in np.arange(50) / 10]
    found, _ = count(write_video("v.mp4", pictures), "--lines", "lines.json")
    assert found["lines"] == [{"id": "across", "forward": 0, "backward": 2}]
    assert "For 1.4 s the video was blank or showed other ground" in found["notes"][0]


def test_a_cut_video_keeps_what_was_counted(count, tmp_path):
    video = road(tmp_path / "v.mkv", seed=None)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    found, error = count(video, "--lines", "lines.json")
    assert isinstance(error, InputError)
    assert "cut short" in found["error"]
    assert found["lines"] == [{"id": "across", "forward": 0, "backward": 1}]


@pytest.mark.parametrize("placed_by", ["pose", "srt", "control points"])
def test_turning_counts_however_the_video_is_placed(count, tmp_path, placed_by):
    times_s = np.arange(-15, 40) / 5
    video = write_video("v.mp4", [(t + 3, picture(traffic(t), camera(2 * (t + 3)))) for t in times_s])
    (north, _), (south, _) = displace(HERE.repeat(2, axis=0), np.array([[28.125, 0], [-28.125, 0]]))
    lat, lon = HERE[0]
    (tmp_path / "sites.csv").write_text(f"id,lat,lon,radius_m\nroad,{lat},{lon},25\n")
    (tmp_path / "points.csv").write_text(f"x,y,lat,lon\n60,120,{north},{lon}\n260,120,{south},{lon}\n")
    cue = f"00:00:{{:02}},000 --> 00:00:59,000\n2026.05.14 07:20:00\nGPS({lon},{lat},16) BAROMETER:45.75\n\n"
    (tmp_path / "v.SRT").write_text("".join(map(cue.format, range(12))))
    words = {
        "pose": [*POSE_OPTIONS, "--yaw-deg=90", "--start=2026-05-14T07:20"],
        "srt": ["--fov-deg=90", "--yaw-deg=90"],
        "control points": ["--control-points=points.csv", "--start=2026-05-14T07:20"],
    }
    found, _ = count(video, "--sites", "sites.csv", *words[placed_by])
    counted = {
        (row["start"][:16], row["approach"], row["turn"], row["class"]): row["vehicles"]
        for row in found["counts"]
    }
    assert counted == {
        ("2026-05-14T07:15", "SB", "through", "car"): 3,
        ("2026-05-14T07:15", "NB", "through", "car"): 1,
    }
    assert found["notes"] == []


def test_a_wrong_height_shows_in_the_cars_length(count, tmp_path):
    (tmp_path / "sites.csv").write_text(f"id,lat,lon\nroad,{SITE['lat']},{SITE['lon']}\n")
    found, _ = count(road("v.mp4"), "--sites", "sites.csv", *POSE_OPTIONS, "--height-m=135.75")
    assert "comes out 13.5 m long" in found["notes"][0]


@pytest.mark.parametrize(
    ("words", "lines", "cause"),
    [
        ([], ACROSS, "say what to count"),
        (["--lines=lines.json", "--scale=nan"], ACROSS, "--scale must be"),
        (["--lines=lines.json", "--annotated=v.mp4"], ACROSS, "not written over"),
        (["--lines=lines.json"], [{"id": "a", "from": [1, 2]}], r"[0].to: Field required"),
        (["--lines=lines.json"], [{"id": 1, "from": [1, 2], "to": [1, 2]}], "ends where it starts"),
        (["--lines=lines.json"], 2 * ACROSS, "two lines have the id"),
        (["--sites=sites.csv"], ACROSS, "say where the video was taken"),
        (["--sites=sites.csv", "--srt=a.srt"], ACROSS, "Give --fov-deg, across the frame's width; --yaw-deg"),
    ],
)
def test_what_cannot_be_counted_is_refused_with_the_cause(count, tmp_path, words, lines, cause):
    (tmp_path / "lines.json").write_text(json.dumps(lines))
    (tmp_path / "sites.csv").write_text("id,lat,lon\nroad,52,13\n")
    (tmp_path / "a.srt").write_text("00:00:00,000 --> 00:00:01,000\nGPS(13,52,16) BAROMETER:40\n")
    found, error = count(road("v.mp4", times_s=[0, 0.1]), *words)
    assert (found, type(error)) == ("", InputError)
    assert cause in str(error)


def test_a_missing_extra_is_named(count, monkeypatch):
    monkeypatch.setattr(video_options, "find_spec", lambda _: None)
    assert "'.[video]'" in str(count("v.mp4")[1])


def test_a_drone_tracks_only_under_its_lease(model):
    taken, searched, watches = threading.Semaphore(0), [], []

    class Leased(Agent):
        """It has no lease from 2.1 to 3 s. Asking for its level lets the next frame come."""

        levels = iter([1] * 11 + [0] * 4 + [2] * 10)

        @property
        def level(self):
            taken.release()
            return next(self.levels)

        def upload_tracks(self, watch, *, age_s):
            watches.append(watch)

    def frames():
        for number in range(25):
            yield Frame(number / 5, picture(traffic(number / 5)), SIZE)
            taken.acquire()

    async def fly():
        async with Leased("http://127.0.0.1:1", "fleet", "drone", "token") as agent:
            follower, ground = Follower(open_camera(model)), PosedGround(CameraPose(**POSE))
            await upload_video(
                agent, frames(), follower, ground, lambda step: searched.append(step.frame.time_s)
            )

    asyncio.run(fly())
    assert not [time_s for time_s in searched if 2 < time_s < 3]
    assert [watch.duration_s for watch in watches] == [2, 1.8]
    before, after = ({track.id for track in watch.tracks} for watch in watches)
    assert before == after == {1, 2, 3, 4}


@pytest.mark.trial
def test_the_service_counts_what_the_command_uploads(service, model, tmp_path):
    ends = displace(HERE.repeat(2, axis=0), np.array([[0, 40], [0, -40]])).tolist()
    legs = [{"lat": lat, "lon": lon} for lat, lon in ends]
    fleet = service.new_fleet(stepped=False, sites=[SITE | {"legs": legs}])
    # A car enters every 2 s, so some pass whenever the lease comes.
    pictures = [(n / 5, picture([(x + n % 10 * 10, 135) for x in (0, 100, 200)])) for n in range(100)]
    words = ["--detector", model, "--drone", "d", "--fleet", fleet.id, *POSE_OPTIONS]
    result = service.cli("count", write_video(tmp_path / "v.mp4", pictures), *words)
    assert result.returncode == 0, result.stderr
    made = until(lambda: [one for each in fleet.get("/counts")["bins"] for one in each["movements"]])
    assert {(one["approach"], one["turn"], one["vehicle_class"]) for one in made} == {
        ("EB", "through", "car")
    }


@pytest.mark.trial
def test_the_real_crossroads(count):
    clip = real_data("uavdt-crossroads")
    words = [
        "--lines",
        clip / "lines.json",
        "--detector",
        real_data("yolov8/aerial-yolov8n.onnx"),
        "--scale=0.45",
    ]
    labelled = json.loads((clip / "derived_line_counts.json").read_text())
    wrong = 0
    for line in count(clip / "M0703.mp4", *words)[0]["lines"]:
        forward = labelled[line["id"]]["count"] * (labelled[line["id"]]["direction"] in ("-x", "+y"))
        wrong += abs(line["forward"] - forward) + abs(
            line["backward"] - labelled[line["id"]]["count"] + forward
        )
    assert wrong <= 3
