"""Where a video's pixels lie on the ground, given the camera's pose."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import offsets_m
from cgrdqn.perception.camera.view import CameraView
from cgrdqn.protocol.uploads import CameraPose
from cgrdqn.video.homography import inverse, mapped
from cgrdqn.video.stabiliser import Placement

_MOVED_HEIGHTS, _MOVED_M = 0.3, 20
"""A drone that has moved this far is placed afresh. Some write their position to only 11 m."""
_CLIMBED = 0.2


class Ground(Protocol):
    """The ground under the pixels of a scene's first frame."""

    def follow(self, time_s: float, size_px: tuple[int, int], placement: Placement) -> bool:
        """Take the next frame, and return whether its ground is known."""

    def reaches(self, points_px: Floats) -> Bools:
        """Return whether each of (n, 2) points is on ground that is seen well enough."""

    def positions(self, points_px: Floats) -> Floats:
        """Return (n, 2) latitude and longitude, for points that it `reaches`."""


class PosedGround:
    """One frame is placed by its pose, and the stabiliser places the rest, which is far steadier than GPS."""

    def __init__(
        self, pose: CameraPose | Callable[[float], CameraPose | None], *, has_heading: bool = True
    ) -> None:
        """`pose` is the first frame's, or a function of a frame's time that returns None while it is unknown.

        Without `has_heading`, its yaw is always the first frame's, and later turns are read from the video.
        """
        self._pose_at = pose if callable(pose) else lambda _: pose
        self._has_heading = has_heading and callable(pose)
        self._anchor: tuple[int, CameraPose] | None = None
        self._view: CameraView
        self._from_first: Floats

    def follow(self, time_s: float, size_px: tuple[int, int], placement: Placement) -> bool:
        if placement.scene and not self._has_heading:
            return False
        pose = self._pose_at(time_s)
        anchored = self._anchor[1] if self._anchor and self._anchor[0] == placement.scene else None
        if not pose or (anchored and not _has_moved(anchored, pose)):
            return anchored is not None
        try:
            if not self._has_heading:
                if not anchored:
                    self._view, self._from_first = CameraView(pose, size_px), np.eye(3)
                pose = pose.model_copy(update={"yaw_deg": self._heading_deg(size_px, placement)})
            self._view, self._from_first = CameraView(pose, size_px), inverse(placement.to_first)
        except InputError:  # It looks at the sky.
            return anchored is not None
        self._anchor = (placement.scene, pose)
        return True

    def reaches(self, points_px: Floats) -> Bools:
        return self._view.reaches(mapped(self._from_first, points_px))

    def positions(self, points_px: Floats) -> Floats:
        return self._view.positions(mapped(self._from_first, points_px))

    def _heading_deg(self, size_px: tuple[int, int], placement: Placement) -> float:
        """Return the bearing of a line up the middle of the frame's lower part, where there is ground."""
        ends = self.positions(mapped(placement.to_first, np.array([[0.5, 1], [0.5, 0.8]]) * size_px))
        north_m, east_m = offsets_m(ends[0], ends[1:])[0]
        return math.degrees(math.atan2(east_m, north_m))


def _has_moved(old: CameraPose, new: CameraPose) -> bool:
    moved_m = np.hypot(*offsets_m(np.array([old.lat, old.lon]), np.array([[new.lat, new.lon]]))[0])
    climbed = abs(math.log(new.height_m / old.height_m))
    return bool(moved_m > max(_MOVED_M, _MOVED_HEIGHTS * old.height_m) or climbed > _CLIMBED)
