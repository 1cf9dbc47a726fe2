"""Videos of white cars on dark ground, which `tiny_detector` finds exactly."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

SIZE = 320, 240
ACROSS = [{"id": "across", "from": [160, 0], "to": [160, 240]}]
"""Looking down the picture, its left is the picture's right. So a car going right crosses it backward."""


@cache
def ground(seed=0):
    """800 x 800 px, with the first frame in its middle."""
    blocks = np.random.default_rng(seed).integers(10, 110, (100, 100), np.uint8)
    return np.dstack([cv2.resize(blocks, (800, 800), interpolation=cv2.INTER_CUBIC)] * 3)


def camera(yaw_deg=0.0, shift_px=(0, 0), zoom=1.0):
    """Returns the homography from the first frame's pixels to those of a camera that has moved."""
    matrix = np.vstack([cv2.getRotationMatrix2D((160, 120), yaw_deg, zoom), [0, 0, 1]])
    matrix[:2, 2] -= shift_px
    return matrix


def picture(cars_px=(), view=None, seed=0):
    """Cars are centres in the first frame's pixels. A seed of None gives bare ground."""
    view = np.eye(3) if view is None else view
    pixels = np.full((*SIZE[::-1], 3), 40, np.uint8)
    if seed is not None:
        pixels = cv2.warpPerspective(ground(seed), view @ [[1, 0, -240], [0, 1, -280], [0, 0, 1]], SIZE)
    for car in cars_px:
        x, y = (view @ [*car, 1])[:2].round().astype(int).tolist()
        cv2.rectangle(pixels, (x - 8, y - 6), (x + 7, y + 5), (255, 255, 255), -1)
    return pixels


def traffic(time_s):
    """Three cars cross the middle to the right, at 1, 2.5 and 4 s, and one to the left, at 3 s."""
    return [*((160 + 50 * (time_s - at_s), 135) for at_s in (1, 2.5, 4)), (160 - 50 * (time_s - 3), 105)]


def write_video(path, timed_pictures, *, codec="libx264", rotation=0, **options):
    """Writes pairs of a time and a picture, and returns the path. `options` are the container's."""
    with av.open(str(path), "w", options=options) as container:
        encoding = {"preset": "ultrafast", "qp": "15"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 10, options=encoding)
        stream.height, stream.width = np.rot90(timed_pictures[0][1], -rotation // 90).shape[:2]
        stream.codec_context.time_base = tick = Fraction(1, 100)
        stream.set_display_rotation(rotation)
        for time_s, pixels in timed_pictures:
            frame = av.VideoFrame.from_ndarray(np.rot90(pixels, -rotation // 90).copy(), "rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def road(path, view=lambda _: None, times_s=None, seed=0, **options):
    """Five seconds of `traffic`, from a camera that is at `view(time_s)`."""
    times_s = np.arange(50) / 10 if times_s is None else times_s
    return write_video(path, [(t, picture(traffic(t), view(t), seed)) for t in times_s], **options)
