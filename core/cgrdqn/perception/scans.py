"""Scans and their detections: what the detectors produce, and what fusion takes."""

from dataclasses import dataclass

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.model.settings import Modality

UNTRACKED = -1
"""The track id of a detection that belongs to no track."""


@dataclass(frozen=True)
class Detections:
    """n detected vehicles."""

    position: Floats
    """(n, 2) latitude and longitude."""
    confidence: Floats
    velocity_m_s: Floats | None = None
    """(n, 2) north and east; NaN where unknown."""
    footprint: Floats | None = None
    """(k, 2) the corners of the convex patch of ground that was searched. None for a drone's own detections,
    whose reach is the sensing model's."""
    vehicle_class: Ints | None = None
    """Each one's index into `VEHICLE_CLASSES`, if the sensor tells classes apart."""
    track: Ints | None = None
    """Each one's track id, if the vehicles are being followed."""

    def only(self, which: Ints | Bools) -> "Detections":
        return Detections(
            self.position[which],
            self.confidence[which],
            None if self.velocity_m_s is None else self.velocity_m_s[which],
            self.footprint,
            None if self.vehicle_class is None else self.vehicle_class[which],
            None if self.track is None else self.track[which],
        )


@dataclass(frozen=True)
class Scan:
    """What one of a drone's sensors detected at one moment."""

    drone: str
    modality: Modality
    time_s: float
    origin: tuple[float, float] | None
    """The sensor's latitude and longitude, if known."""
    strength: float
    """The model's quality q right below the drone, from confidence, fidelity, load and warm-up alone."""
    detections: Detections
    reported_origin: tuple[float, float] | None = None
    """Where the drone last said it was. Without `origin`, it tells what this scan can dispute in others."""
    has_scores: bool = True
    """Whether the detections' confidences are a detector's scores. Those taken from tracks are not."""
    sure_share: float = 1
    """Of `strength`, where that is only an upper bound. A scan disputes others with this share alone."""
