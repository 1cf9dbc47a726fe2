import json
import math
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image
from pyproj import Geod
from typer.testing import CliRunner

from cgrdqn.errors import InputError
from cgrdqn.perception.camera import Camera
from cgrdqn.perception.camera.vehicle_classes import vehicle_classes
from cgrdqn.protocol.uploads import CameraPose
from cgrdqn_cli.main import app
from support.detectors import frame_with, tiny_detector

SIZE_PX = (320, 200)


def pose(**changes):
    """40 m above a car's middle, with a focal length of 160 px."""
    return CameraPose(**{"lat": 52.4, "lon": 13.5, "height_m": 40.75, "fov_deg": 90} | changes)


def north_east_m(positions):
    lat, lon = np.transpose(positions)
    bearing_deg, _, range_m = Geod(ellps="WGS84").inv(lon * 0 + 13.5, lat * 0 + 52.4, lon, lat)
    return (
        np.column_stack([np.cos(np.radians(bearing_deg)), np.sin(np.radians(bearing_deg))]) * range_m[:, None]
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_detector(tmp_path_factory.mktemp("camera") / "model.onnx")


@pytest.mark.parametrize(
    ("car_px", "angles", "expected_m"),
    [
        ((240, 60), {}, (10, 20)),
        ((240, 60), {"yaw_deg": 90}, (-20, 10)),
        ((160, 100), {"pitch_deg": -45}, (40, 0)),
        ((160, 180), {"pitch_deg": -45}, (40 / math.tan(math.pi / 4 + math.atan(0.5)), 0)),
        ((240, 180), {"pitch_deg": 0}, (80, 40)),
        ((240, 100), {"pitch_deg": 0, "roll_deg": 90}, (80, 0)),
    ],
)
def test_a_car_is_put_where_it_stands(model, car_px, angles, expected_m):
    found = Camera(model).find(frame_with([car_px], SIZE_PX), pose(**angles))
    assert north_east_m(found.position) == pytest.approx(np.array([expected_m]), abs=0.01)
    assert found.confidence == pytest.approx([0.9])


def test_an_empty_road_still_has_its_footprint(model):
    found = Camera(model).find(frame_with([], SIZE_PX, kind="JPEG"), pose())
    assert found.position.shape == (0, 2)
    corners_m = np.array([(25, -40), (25, 40), (-25, 40), (-25, -40)])
    assert north_east_m(found.footprint) == pytest.approx(corners_m, abs=0.01)


def test_the_sky_and_the_far_distance_are_not_searched(model):
    frame = frame_with([(50, 20), (100, 100), (200, 115), (160, 180)], SIZE_PX)
    found = Camera(model).find(frame, pose(pitch_deg=0))
    assert north_east_m(found.position) == pytest.approx(np.array([(80, 0)]), abs=0.01)
    # From 64 m, at the frame's lower edge, to 180 m, where a car of 4.5 m spans 4 px.
    assert np.sort(north_east_m(found.footprint)[:, 0]) == pytest.approx([64, 64, 180, 180], abs=0.01)


@pytest.mark.parametrize("changes", [{"pitch_deg": 90}, {"height_m": 2_000}])
def test_a_frame_that_cannot_show_a_car_is_no_empty_road(model, changes):
    with pytest.raises(InputError, match="sees no ground"):
        Camera(model).find(frame_with([], SIZE_PX), pose(**changes))


def test_only_vehicles_count(model):
    frame = frame_with([(50, 50)], SIZE_PX, persons_px=[(100, 100), (200, 100)])
    assert len(Camera(model).find(frame, pose()).position) == 1
    assert len(Camera(model, vehicles=["person"]).find(frame, pose()).position) == 2


def test_classes_are_judged_by_name():
    vehicles = ["car", "Buses", "motorcycle", "motor", "small-vehicle", "pickup_truck", "van", "Cars"]
    others = [
        "person",
        "bicycle",
        "train",
        "boat",
        "carrot",
        "bus stop",
        "cable car",
        "non-motor vehicle",
        "0",
    ]
    assert vehicle_classes(vehicles + others).tolist() == [True] * len(vehicles) + [False] * len(others)


def test_a_model_with_no_known_vehicle_is_refused_until_told(tmp_path):
    model = tiny_detector(tmp_path / "model.onnx", names=None)
    with pytest.raises(InputError, match=r"model\.onnx: none of its classes \('0', '1'\).*--vehicle"):
        Camera(model)
    with pytest.raises(InputError, match="has no class 'car'"):
        Camera(model, vehicles=["car"])
    assert Camera(model, vehicles=["0"]).vehicles == ("0",)


@pytest.fixture
def detect(model, tmp_path):
    (tmp_path / "frame.png").write_bytes(frame_with([(240, 60)], SIZE_PX, persons_px=[(50, 150)]))
    start = ["detect", str(tmp_path / "frame.png"), "--detector", str(model)]
    return lambda *options: CliRunner().invoke(app, [*start, *map(str, options)], catch_exceptions=False)


def test_the_command_lists_and_draws_every_class(detect, tmp_path):
    assert json.loads(detect("--json", "--out", tmp_path / "drawn.png").stdout)["detections"] == [
        {"box": [235, 55, 245, 65], "label": "car", "class": "car", "confidence": 0.9},
        {"box": [45, 145, 55, 155], "label": "person", "class": "unknown", "confidence": 0.9},
    ]
    with Image.open(tmp_path / "drawn.png") as drawn:
        assert drawn.getpixel((235, 62)) != drawn.getpixel((240, 62)) == (255, 255, 255)
    assert detect("--min-confidence", 0.95).stdout == "0 found\n"


def test_with_a_pose_the_command_places_the_vehicles(detect):
    where = ("--lat", 52.4, "--lon", 13.5, "--height-m", 40.75, "--fov-deg", 90)
    [car] = json.loads(detect("--json", *where).stdout)["detections"]
    assert north_east_m([(car["lat"], car["lon"])]) == pytest.approx(np.array([(10, 20)]), abs=0.02)
    assert f"{car['lat']:.6f}" in detect(*where).stdout


def test_the_command_says_what_is_wrong(detect, tmp_path):
    for options, cause in [
        (("--lat", 52), "lon: Field required"),
        (("--vehicle", "car"), "needs --lat"),
        (("--out", tmp_path / "frame.png"), "would overwrite"),
        (("--out", tmp_path / "drawn"), "must end in"),
        (("--min-confidence", "nan"), "above 0"),
    ]:
        with pytest.raises(InputError, match=cause):
            detect(*options)
    (tmp_path / "frame.png").write_text("a,b")
    with pytest.raises(InputError, match=r"frame\.png: not a JPEG or PNG"):
        detect()


DJI = {"GpsLatitude": "+52.4", "GpsLongitude": "+13.5", "RelativeAltitude": "+40.75"}
DJI |= {"GimbalYawDegree": "+90.0", "GimbalPitchDegree": "-90.00", "GimbalRollDegree": "+0.00"}
NO_POSITION = {"GpsLatitude": None, "GpsLongitude": None}
FOV = ("--fov-deg", 90)


def tag(folder, changes, form='drone-dji:{0}="{1}" ', focal_mm=None, gps=None):
    """Turn the `detect` fixture's frame into a DJI still."""
    xmp = "".join(form.format(*each) for each in (DJI | changes).items() if each[1])
    exif = Image.Exif()
    if focal_mm:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = focal_mm
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps or {})
    with Image.open(BytesIO(frame_with([(240, 60)], SIZE_PX))) as image:
        image.save(folder / "frame.png", "JPEG", quality=100, subsampling=0, xmp=xmp.encode(), exif=exif)


@pytest.mark.parametrize(
    ("changes", "saving", "options", "expected_m"),
    [
        ({}, {}, FOV, (-20, 10)),
        ({}, {"form": "<drone-dji:{0}>{1}</drone-dji:{0}>"}, FOV, (-20, 10)),
        ({"GpsLongitude": None, "GpsLongtitude": "13.5"}, {}, FOV, (-20, 10)),
        (NO_POSITION, {"gps": {1: "N", 2: (52, 24, 0), 3: "E", 4: (13, 30, 0)}}, FOV, (-20, 10)),
        ({"GimbalYawDegree": "-90", "GimbalRollDegree": "180"}, {}, FOV, (-20, 10)),
        (
            {},
            {"focal_mm": 24},
            (),
            (-15.29, 7.64),
        ),  # A 16:10 frame with a diagonal of 43.27 mm is 36.69 wide.
        ({}, {}, (*FOV, "--height-m", 80.75), (-40, 20)),
        ({"GpsLatitude": "10"}, {}, (*FOV, "--lat", 52.4, "--lon", 13.5, "--height-m", 40.75), (10, 20)),
    ],
)
def test_a_dji_still_is_placed_by_its_tags_unless_options_say_otherwise(
    detect, tmp_path, changes, saving, options, expected_m
):
    tag(tmp_path, changes, **saving)
    [car] = json.loads(detect("--json", *options).stdout)["detections"]
    assert north_east_m([(car["lat"], car["lon"])]) == pytest.approx(np.array([expected_m]), abs=0.15)


@pytest.mark.parametrize(
    ("changes", "focal_mm", "cause"),
    [
        ({}, None, "Give --fov-deg"),
        ({"GpsLatitude": "+0.0", "GpsLongitude": "+0.0"}, 24, "Give --lat"),
        ({"GimbalPitchDegree": None}, 24, "Give --pitch-deg"),
        ({"RelativeAltitude": "-3.1"}, 24, "height_m"),
        ({"GimbalPitchDegree": "+30"}, 24, "sees no ground"),
    ],
)
def test_tags_that_give_no_usable_pose_place_nothing_and_say_why(detect, tmp_path, changes, focal_mm, cause):
    tag(tmp_path, changes, focal_mm=focal_mm)
    result = detect("--json")
    assert [set(each) for each in json.loads(result.stdout)["detections"]] == [
        {"box", "label", "class", "confidence"}
    ]
    assert cause in result.stderr
