"""From each frame of a video to its vehicles' tracks: detect, stabilise, track."""

from dataclasses import dataclass, replace

import numpy as np

from cgrdqn.model.arrays import Bools
from cgrdqn.perception.camera import Camera
from cgrdqn.perception.camera.boxes import Boxes
from cgrdqn.perception.camera.detector import MIN_CONFIDENCE
from cgrdqn.perception.scans import UNTRACKED
from cgrdqn.video.frames import Frame
from cgrdqn.video.sightings import sightings_of, without_parts
from cgrdqn.video.stabiliser import Placement, Stabiliser
from cgrdqn.video.tracker import Point, Tracker


@dataclass(frozen=True)
class Step:
    """What one frame showed."""

    frame: Frame
    boxes: Boxes
    """With their track ids."""
    placement: Placement | None
    """None for a blank frame."""
    points: list[Point]
    """In the pixels of the scene's first frame. A track that was just confirmed brings its earlier ones."""

    @property
    def is_tracked(self) -> Bools:
        """Whether each box belongs to a confirmed track."""
        is_tracked: Bools = np.asarray(self.boxes.track) != UNTRACKED
        return is_tracked


class Follower:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._stabiliser, self._tracker, self._scene = Stabiliser(), Tracker(), 0

    def step(self, frame: Frame) -> Step:
        """Take the next frame, which must be later than the last."""
        boxes = without_parts(self.camera.vehicles_in(frame.pixels))
        height, width = frame.pixels.shape[:2]
        boxes = replace(
            boxes, corners_px=boxes.corners_px * (2 * frame.size_px) / (width, height, width, height)
        )
        placement = self._stabiliser.place(frame, boxes.corners_px[boxes.confidence >= MIN_CONFIDENCE])
        if not placement:
            return Step(frame, replace(boxes, track=np.full(len(boxes), UNTRACKED)), None, [])
        if placement.scene != self._scene:
            self._tracker.forget()
            self._scene = placement.scene
        seen = sightings_of(boxes, self.camera.classes[boxes.kind], frame.size_px, placement.to_first)
        ids, points = self._tracker.update(frame.time_s, seen)
        return Step(frame, replace(boxes, track=ids), placement, points)
