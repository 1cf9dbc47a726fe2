"""Bounding boxes. Each is a row of x1, y1, x2, y2, in pixels from the image's top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Boxes:
    corners_px: Floats
    """(n, 4)."""
    confidence: Floats
    kind: Ints
    """Each box's index into the detector's class names."""
    track: Ints | None = None
    """Each box's track id, in a video."""

    def __len__(self) -> int:
        return len(self.kind)

    def only(self, which: Ints | Bools) -> "Boxes":
        track = None if self.track is None else self.track[which]
        return Boxes(self.corners_px[which], self.confidence[which], self.kind[which], track)

    @property
    def sides_px(self) -> Floats:
        return self.corners_px[:, 2:] - self.corners_px[:, :2]

    @property
    def centres_px(self) -> Floats:
        return (self.corners_px[:, :2] + self.corners_px[:, 2:]) / 2


def joined(parts: Sequence[Boxes]) -> Boxes:
    return Boxes(
        np.concatenate([part.corners_px for part in parts]),
        np.concatenate([part.confidence for part in parts]),
        np.concatenate([part.kind for part in parts]),
    )


def common(first: Floats, second: Floats) -> Floats:
    """Return the intersection, which has no area if there is none. Both are (..., 4), and broadcast."""
    low = np.maximum(first[..., :2], second[..., :2])
    return np.concatenate([low, np.maximum(low, np.minimum(first[..., 2:], second[..., 2:]))], axis=-1)


def area(corners: Floats) -> Floats:
    return (corners[..., 2] - corners[..., 0]) * (corners[..., 3] - corners[..., 1])


def iou(first: Floats, second: Floats) -> Floats:
    """Return the intersection over union. Both are (..., 4), and broadcast."""
    shared = area(common(first, second))
    ratio: Floats = shared / np.maximum(area(first) + area(second) - shared, 1e-9)
    return ratio


def suppress(boxes: Boxes, max_iou: float, *, across_classes: bool = False) -> Boxes:
    """Return the boxes left by non-maximum suppression, the most confident first."""
    waiting, kept = np.argsort(-boxes.confidence, kind="stable"), []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        repeats = iou(boxes.corners_px[best], boxes.corners_px[waiting]) > max_iou
        waiting = waiting[~(repeats & (across_classes | (boxes.kind[waiting] == boxes.kind[best])))]
    return boxes.only(np.array(kept, np.int64))
