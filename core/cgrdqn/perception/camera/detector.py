"""From a frame's pixels to labelled boxes, with a YOLOv8 network."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Floats
from cgrdqn.perception.camera.boxes import Boxes, area, common, suppress
from cgrdqn.perception.camera.images import Pixels
from cgrdqn.perception.camera.tiles import Tiling, lay_out, merge
from cgrdqn.perception.camera.yolo_file import Tensor, YoloFile

MIN_CONFIDENCE, MAX_IOU = 0.25, 0.7
"""Ultralytics' defaults."""


class Detector:
    def __init__(
        self,
        path: Path,
        threads: int = 1,
        *,
        tiled: bool = True,
        enlarges: bool = True,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        """A frame smaller than the network's input is enlarged to fill it, or else only padded."""
        self.network = YoloFile(path, threads)
        self.names = self.network.names
        self._tiled, self._min_confidence = tiled, min_confidence
        self._max_scale = math.inf if enlarges else 1

    def tiling(self, pixels: Pixels) -> Tiling:
        return lay_out((pixels.shape[1], pixels.shape[0]), self.network.size_px, self._tiled)

    def detect(self, pixels: Pixels) -> Boxes:
        """Return the boxes of every class in a (height, width, 3) RGB frame, the most confident first."""
        tiling, batch, found = self.tiling(pixels), self.network.batch, []
        for start in range(0, len(tiling.windows_px), batch):
            windows, images = tiling.windows_px[start : start + batch], self.network.blank()
            places = [
                _letterbox(pixels, *each, self._max_scale) for each in zip(windows, images, strict=False)
            ]
            outputs = self.network.run(images)
            found += [self._boxes(*each) for each in zip(outputs, windows, places, strict=False)]
        return merge(tiling, found)

    def _boxes(self, output: Tensor, window: Floats, place: Floats) -> Boxes:
        """Decode (4 + classes, anchors) into the frame's pixels. `window` lay at `place` in the input."""
        if not np.isfinite(output).all():  # Otherwise the road would be reported as empty.
            raise InputError(f"{self.network.path}: the network gave numbers that are not finite")
        rows = output[:, output[4:].max(axis=0) > self._min_confidence].T.astype(float)
        centre, half, scores = rows[:, :2], rows[:, 2:4] / 2, rows[:, 4:]
        corners = np.hstack([centre - half, centre + half])
        boxes = suppress(Boxes(corners, scores.max(axis=1).clip(0, 1), scores.argmax(axis=1)), MAX_IOU)
        stretch = (window[2:] - window[:2]) / (place[2:] - place[:2])
        corners = (boxes.corners_px - np.tile(place[:2], 2)) * np.tile(stretch, 2) + np.tile(window[:2], 2)
        corners = common(corners, window)
        return Boxes(corners, boxes.confidence, boxes.kind).only(area(corners) > 0)


def _letterbox(pixels: Pixels, window: Floats, image: Tensor, max_scale: float) -> Floats:
    """Fit a window of the frame into the middle of a (channels, height, width) input. Return its box."""
    x1, y1, x2, y2 = window.astype(int)
    part, (channels, input_height, input_width) = pixels[y1:y2, x1:x2], image.shape
    scale = min(input_width / (x2 - x1), input_height / (y2 - y1), max_scale)
    width, height = max(1, round((x2 - x1) * scale)), max(1, round((y2 - y1) * scale))
    if part.shape[:2] != (height, width):
        part = np.asarray(Image.fromarray(part).resize((width, height), Image.Resampling.BILINEAR))
    if channels == 1:
        part = np.asarray(Image.fromarray(part).convert("L"))[..., None]
    left, top = (input_width - width) // 2, (input_height - height) // 2
    np.divide(part.transpose(2, 0, 1), np.float32(255), out=image[:, top : top + height, left : left + width])
    return np.array([left, top, left + width, top + height], float)
