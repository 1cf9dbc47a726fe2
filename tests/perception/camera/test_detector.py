import json

import numpy as np
import pytest

from cgrdqn.errors import InputError
from cgrdqn.evaluation.matching import Score, score
from cgrdqn.perception.camera.boxes import Boxes, iou, suppress
from cgrdqn.perception.camera.detector import Detector
from cgrdqn.perception.camera.images import load_image, read_image
from cgrdqn.perception.camera.tiles import MAX_TILES, lay_out, merge
from support.detectors import frame_with, tiny_detector
from support.needs import real_data


def boxes_of(corners, kinds=None):
    corners = np.array(corners, float).reshape(-1, 4)
    return Boxes(corners, np.linspace(0.9, 0.5, len(corners)), np.array(kinds or [0] * len(corners), int))


def assert_same(boxes, expected, within_px):
    close = np.abs(boxes.corners_px[:, None] - np.array(expected)).max(axis=2) <= within_px
    assert score(close) == Score(*[len(expected)] * 3)


def test_it_finds_what_ultralytics_finds():
    detector, total = Detector(real_data("yolov8") / "aerial-yolov8n.onnx"), Score()
    for name, reference in json.loads((real_data("yolov8") / "reference.json").read_text())["images"].items():
        boxes = detector.detect(load_image(real_data("yolov8") / name))
        close = iou(boxes.corners_px[:, None], np.array([each["box"] for each in reference])) >= 0.9
        alike = np.array(detector.names)[boxes.kind, None] == [each["label"] for each in reference]
        total += score(close & alike)
    assert total.present == 67
    assert total.recall >= 0.98
    assert total.detected - total.matched <= 0.02 * total.present


@pytest.mark.parametrize(
    "export",
    [
        {},
        {"size": (256, 128)},
        {"half": True},
        {"batch": 4},
        {"dynamic": True},
        {"dynamic": True, "imgsz": 150},
    ],
    ids=str,
)
@pytest.mark.parametrize("frame_px", [(150, 100), (100, 330), (700, 400)], ids=str)
def test_boxes_come_back_in_the_frames_pixels(tmp_path, export, frame_px):
    width, height = frame_px
    cars = [(0, 0, 12, 20), (40, 50, 70, 62), (width - 14, height - 9, width, height)]
    detector = Detector(tiny_detector(tmp_path / "model.onnx", **export))
    assert_same(detector.detect(read_image(frame_with(cars, frame_px))), cars, 1)


def test_tiles_find_what_shrinking_loses(tmp_path):
    model = tiny_detector(tmp_path / "model.onnx", (128, 128))
    cars = [(x, 50, x + 3, 53) for x in range(20, 1_000, 90)]
    pixels = read_image(frame_with(cars, (1_024, 100)))
    assert_same(Detector(model).detect(pixels), cars, 0)
    assert len(Detector(model, tiled=False).detect(pixels)) == 0


@pytest.mark.parametrize("side_px", [8, 20, 45, 150])
def test_wherever_it_lies_across_the_seams_a_vehicle_is_found_once_and_whole(tmp_path, side_px):
    detector = Detector(tiny_detector(tmp_path / "model.onnx", (128, 128)))
    for at in range(60, 135, 3):
        pair = [(at, at, at + side_px, at + 12), (at, at + 16, at + 12, at + 16 + side_px)]
        assert_same(detector.detect(read_image(frame_with(pair, (320, 320)))), pair, 2.5)


def test_pieces_are_joined_and_stray_ones_dropped():
    layout, nothing = lay_out((500, 300), (300, 300), True), boxes_of([])
    assert layout.windows_px.tolist() == [[0, 0, 500, 300], [0, 0, 300, 300], [200, 0, 500, 300]]
    left = boxes_of([(150, 10, 300, 40), (290, 100, 300, 110), (240, 200, 260, 210)])
    right = boxes_of([(200, 10, 380, 40), (241, 200, 260, 211)], [0, 1])
    assert_same(merge(layout, [nothing, left, right]), [(150, 10, 380, 40), (240, 200, 260, 210)], 1)


@pytest.mark.parametrize("frame_px", [(801, 100), (3_840, 2_160), (8_000, 6_000), (20_000, 1)], ids=str)
def test_a_bounded_number_of_tiles_covers_the_frame(frame_px):
    tiles = lay_out(frame_px, (640, 384), True).windows_px[1:]
    assert 2 <= len(tiles) <= MAX_TILES
    for axis, length_px in enumerate(frame_px):
        starts, ends = np.unique(tiles[:, axis]), np.unique(tiles[:, axis + 2])
        assert (starts[0], ends[-1]) == (0, length_px)
        assert np.all(ends[:-1] - starts[1:] >= 0.2 * ends[0] - 1)


def test_suppression_is_within_a_class_unless_asked():
    boxes = boxes_of([(0, 0, 10, 10), (0, 0, 10, 9), (0, 0, 9, 10), (0, 0, 10, 6)], [0, 0, 1, 0])
    assert suppress(boxes, 0.7).corners_px[:, 2:].tolist() == [[10, 10], [9, 10], [10, 6]]
    assert suppress(boxes, 0.7, across_classes=True).corners_px[:, 2:].tolist() == [[10, 10], [10, 6]]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        *(({"task": task}, f"task '{task}'") for task in ("segment", "pose", "classify", "obb")),
        ({"args": {"nms": True}}, "selects its own boxes"),
        ({"end2end": True}, "selects its own boxes"),
        ({"names": {0: "car"}}, r"\[1, 6, 128\], not \[batch, 4 \+ 1, anchors\]"),
        ({"dynamic": True, "imgsz": 99_999}, "usable size"),
    ],
)
def test_other_exports_are_refused(tmp_path, metadata, cause):
    with pytest.raises(InputError, match=rf"model\.onnx: .*{cause}.*yolo export"):
        Detector(tiny_detector(tmp_path / "model.onnx", **metadata))


@pytest.mark.parametrize(
    ("shape", "value", "cause"),
    [("1, 300, 6", 0, "its output is"), ("1, 1000", 0, "its output is"), ("1, 56, 84", 9, "between 0 and 1")],
)
def test_they_are_refused_without_metadata_too(tmp_path, shape, value, cause):
    onnx = pytest.importorskip("onnx")
    graph = f"""<ir_version: 9, opset_import: ["": 18]> other (float[1, 3, 32, 32] x) => (float[{shape}] y)
        <int64[{shape.count(",") + 1}] shape = {{{shape}}}, float one = {{{value}}}>
        {{y = Expand(one, shape)}}"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    with pytest.raises(InputError, match=cause):
        Detector(tmp_path / "model.onnx")


def test_a_file_that_is_no_network_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"best\.pt: No such file"):
        Detector(tmp_path / "best.pt")
    (tmp_path / "best.pt").write_bytes(b"PK\x03\x04 weights")
    with pytest.raises(InputError, match=r"best\.pt: .*it is not ONNX"):
        Detector(tmp_path / "best.pt")
