"""From a camera's frame to vehicles on the ground."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.vehicles import VEHICLE_CLASSES, class_of
from cgrdqn.perception.camera.boxes import Boxes, suppress
from cgrdqn.perception.camera.detector import MAX_IOU, MIN_CONFIDENCE, Detector
from cgrdqn.perception.camera.images import Pixels, read_image
from cgrdqn.perception.camera.vehicle_classes import vehicle_classes
from cgrdqn.perception.camera.view import CameraView
from cgrdqn.perception.scans import Detections
from cgrdqn.protocol.uploads import CameraPose


class Camera:
    def __init__(
        self,
        detector_path: Path,
        threads: int = 1,
        *,
        vehicles: Collection[str] = (),
        bicycles: bool = False,
        tiled: bool = True,
        enlarges: bool = True,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        """`vehicles` names the classes to count. By default they are recognised by their names."""
        self.detector = Detector(
            detector_path, threads, tiled=tiled, enlarges=enlarges, min_confidence=min_confidence
        )
        try:
            self._counted = vehicle_classes(self.detector.names, vehicles)
        except InputError as error:
            raise InputError(f"{detector_path}: {error}") from None
        self.classes = np.array([VEHICLE_CLASSES.index(class_of(name)) for name in self.detector.names])
        """The index into `VEHICLE_CLASSES` of each of the detector's own classes."""
        self._counted |= bicycles & (self.classes == VEHICLE_CLASSES.index("bicycle"))
        self.vehicles = tuple(name for kind, name in enumerate(self.detector.names) if self._counted[kind])

    def find(self, content: bytes, pose: CameraPose) -> Detections:
        """Return the vehicles in a JPEG or PNG."""
        return self.locate(read_image(content), pose)[1]

    def locate(self, pixels: Pixels, pose: CameraPose) -> tuple[Boxes, Detections]:
        """Return the vehicles as boxes in the frame and, row for row, as positions on the ground."""
        view = CameraView(pose, (pixels.shape[1], pixels.shape[0]), self.detector.tiling(pixels).scale)
        boxes = self.vehicles_in(pixels)
        boxes = boxes.only(view.reaches(boxes.centres_px))
        position, classes = view.positions(boxes.centres_px), self.classes[boxes.kind]
        return boxes, Detections(position, boxes.confidence, footprint=view.footprint, vehicle_class=classes)

    def vehicles_in(self, pixels: Pixels) -> Boxes:
        """Return one box for each vehicle, even where the network calls a van both a car and a truck."""
        boxes = self.detector.detect(pixels)
        return suppress(boxes.only(self._counted[boxes.kind]), MAX_IOU, across_classes=True)
