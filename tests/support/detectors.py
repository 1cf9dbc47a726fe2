"""A YOLOv8-shaped network that is small enough to need no training, and frames for it to look at."""

from io import BytesIO

import pytest
from PIL import Image, ImageDraw

WHITE, RED = (255, 255, 255), (255, 0, 0)
ANCHORS = 128

# Its anchors are the top left corners of bright patches. From each it measures to the first dark pixel to
# the right and below, so the boxes are exact. A white patch is of class 0, and a red one of class 1.
_GRAPH = """
<ir_version: 9, opset_import: ["": 18]>
tiny ({kind}[{batch}, 3, {height}, {width}] images) => ({kind}[{batch}, 6, {anchors}] output0)
<int64[1] i2 = {{2}}, int64[1] k = {{{anchors}}}, int64 n0 = {{0}},
 int64 n1 = {{1}}, int64[2] axes = {{1, 2}}, int64[4] down = {{1, 0, -1, 0}},
 int64[4] right = {{0, 1, 0, -1}}, int64[4] rim = {{0, 0, 1, 1}}, float level = {{0.6}}, float half = {{0.5}},
 float one = {{1}}, float sure = {{0.9}}>
{{
    pixels = Cast<to = 1>(images)
    is_lit = Greater(pixels, level)
    channels = Cast<to = 1>(is_lit)
    lit = Gather<axis = 1>(channels, n0)
    green = Gather<axis = 1>(channels, n1)
    above = Pad(lit, down, , axes)
    beside = Pad(lit, right, , axes)
    inner = Max(above, beside)
    corner = Sub(lit, inner)
    corners = Flatten(corner)
    top_values, at = TopK(corners, k)
    present = Relu(top_values)
    columns = Shape<start = 2>(lit)
    y = Div(at, columns)
    x = Mod(at, columns)
    rimmed = Pad(lit, rim, , axes)
    dark_rows = Sub(one, rimmed)
    dark_columns = Transpose<perm = [0, 2, 1]>(dark_rows)
    {reach_x}
    {reach_y}
    greens = Flatten(green)
    white = GatherElements<axis = 1>(greens, at)
    score = Mul(present, sure)
    first = Mul(score, white)
    second = Sub(score, first)
    flat = Concat<axis = 1>(middle_x, middle_y, side_x, side_y, first, second)
    layout = Constant<value = int64[3] {{0, 6, {anchors}}}>()
    rows = Reshape(flat, layout)
    output0 = Cast<to = {code}>(rows)
}}
"""
_REACH = """
    line_{a} = Unsqueeze({b}, i2)
    dark_{a} = GatherND<batch_dims = 1>({dark}, line_{a})
    length_{a} = Shape<start = 2>({dark})
    count_{a} = Squeeze(length_{a})
    steps_{a} = Range(n0, count_{a}, n1)
    from_{a} = Unsqueeze({a}, i2)
    is_past_{a} = Greater(steps_{a}, from_{a})
    past_{a} = Cast<to = 1>(is_past_{a})
    stops_{a} = Mul(past_{a}, dark_{a})
    stop_{a} = ArgMax<axis = 2, keepdims = 0>(stops_{a})
    high_{a} = Cast<to = 1>(stop_{a})
    low_{a} = Cast<to = 1>({a})
    side_{a} = Sub(high_{a}, low_{a})
    sum_{a} = Add(high_{a}, low_{a})
    middle_{a} = Mul(sum_{a}, half)
"""


def tiny_detector(path, size=(320, 320), *, batch=1, dynamic=False, half=False, **metadata):
    """Writes it to `path`, and returns that. White rectangles are cars and red ones persons, at 0.9.

    `size` is width and height. A metadata entry of None is left out.
    """
    onnx = pytest.importorskip("onnx")
    sides = ("batch", "width", "height") if dynamic else (batch, *size)
    model = onnx.parser.parse_model(
        _GRAPH.format(
            **dict(zip(("batch", "width", "height"), sides, strict=True)),
            kind="float16" if half else "float",
            code=10 if half else 1,
            anchors=ANCHORS,
            reach_x=_REACH.format(a="x", b="y", dark="dark_rows"),
            reach_y=_REACH.format(a="y", b="x", dark="dark_columns"),
        )
    )
    usual = {"task": "detect", "names": {0: "car", 1: "person"}, "imgsz": [size[1], size[0]], "stride": 32}
    stated = {key: str(value) for key, value in (usual | metadata).items() if value is not None}
    onnx.helper.set_model_props(model, stated)
    onnx.save(model, path)
    return path


def frame_with(cars_px, size=(320, 320), *, persons_px=(), side_px=10, kind="PNG"):
    """A dark frame of width and height `size`. Each car is its centre (x, y), or a box (x1, y1, x2, y2)."""
    image = Image.new("RGB", size, (40, 40, 40))
    for colour, things in ((WHITE, cars_px), (RED, persons_px)):
        for thing in things:
            box = thing if len(thing) == 4 else [c + s * side_px / 2 for s in (-1, 1) for c in thing]
            x1, y1, x2, y2 = map(round, box)
            ImageDraw.Draw(image).rectangle((x1, y1, x2 - 1, y2 - 1), colour)
    content = BytesIO()
    image.save(content, kind, compress_level=1, quality=95)
    return content.getvalue()
