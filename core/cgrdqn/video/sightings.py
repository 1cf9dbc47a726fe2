"""A frame's boxes as the tracker sees them: one for each vehicle, in the first frame's pixels."""

from dataclasses import dataclass

import numpy as np

from cgrdqn.model.arrays import Bools, Floats, Ints
from cgrdqn.perception.camera.boxes import Boxes, area, common
from cgrdqn.video.homography import inverse, jacobians, mapped

_EDGE_SHARE = 0.005
_ELONGATED = 1.5
"""A box this much longer than it is wide holds a vehicle that lies along it, with no room for another."""


@dataclass(frozen=True)
class Sightings:
    centre_px: Floats
    """(n, 2)."""
    length_px: Floats
    axis: Floats
    """(n, 2) a unit vector along the vehicle, or zeros where its box does not show that."""
    is_cut: Bools
    """Whether it touches the frame's edge, so that its centre and length are not the vehicle's."""
    confidence: Floats
    vehicle_class: Ints
    """Indices into `VEHICLE_CLASSES`."""
    to_shares: Floats
    """The homography to shares of this frame's width and height."""

    def shows(self, points_px: Floats) -> Bools:
        """Return whether each of (n, 2) points lies within this frame."""
        is_shown: Bools = np.abs(mapped(self.to_shares, points_px) - 0.5).max(axis=1) < 0.5
        return is_shown


def sightings_of(boxes: Boxes, vehicle_class: Ints, size_px: tuple[int, int], to_first: Floats) -> Sightings:
    sides_px, margin_px = boxes.sides_px, _EDGE_SHARE * max(size_px)
    stretch = jacobians(to_first, boxes.centres_px)
    along = stretch[np.arange(len(boxes)), :, sides_px.argmax(axis=1)]
    zoom = np.linalg.norm(along, axis=1)
    inset_px = np.hstack([boxes.corners_px[:, :2], size_px - boxes.corners_px[:, 2:]])
    is_cut = inset_px.min(axis=1) < margin_px
    axis = along / zoom[:, None] * (_is_elongated(boxes) & ~is_cut)[:, None]
    centre_px, length_px = mapped(to_first, boxes.centres_px), sides_px.max(axis=1) * zoom
    to_shares = inverse(to_first @ np.diag([*size_px, 1]))
    return Sightings(centre_px, length_px, axis, is_cut, boxes.confidence, vehicle_class, to_shares)


def without_parts(boxes: Boxes) -> Boxes:
    """Return the boxes less the weaker of any two that are a vehicle and a part of it, such as a lorry's cab.

    A car beside a bus that lies on a diagonal is inside the bus's box too, so that pair stays.
    """
    areas = area(boxes.corners_px)
    inside = area(common(boxes.corners_px[:, None], boxes.corners_px)) > 0.7 * areas[:, None]
    is_part = inside & (_is_elongated(boxes) | (areas[:, None] > 0.4 * areas))
    kept = np.ones(len(boxes), np.bool_)
    pairs = (is_part | is_part.T) & (boxes.confidence[:, None] > boxes.confidence)
    for stronger, weaker in sorted(np.argwhere(pairs).tolist(), key=lambda pair: -boxes.confidence[pair[0]]):
        kept[weaker] &= ~kept[stronger]
    return boxes.only(kept)


def _is_elongated(boxes: Boxes) -> Bools:
    is_elongated: Bools = boxes.sides_px.max(axis=1) > _ELONGATED * boxes.sides_px.min(axis=1)
    return is_elongated
