"""Where a camera's pixels lie on level ground. The lens is a pinhole with square pixels."""

import math

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import displace
from cgrdqn.perception.poses import to_north_east_up
from cgrdqn.protocol.uploads import CameraPose

VEHICLE_MIDDLE_M = 0.75
"""A box's centre is about this far above the road. Ignoring that puts a slanting view's cars too far away."""
MAX_DEPTH_IN_HEIGHTS = 12
"""Beyond this a ray is within 5 degrees of the horizon, and one degree of error moves it by over a fifth."""
CAR_LENGTH_M, MIN_CAR_PX = 4.5, 4
"""Ground on which a car is smaller than this to the network has not been searched."""


class CameraView:
    def __init__(self, pose: CameraPose, size_px: tuple[int, int], scale: float = 1) -> None:
        """`size_px` is width and height, and `scale` is how much the network's input enlarges the frame."""
        self._pose, self._size_px = pose, size_px
        self._focal_px = size_px[0] / 2 / math.tan(math.radians(pose.fov_deg) / 2)
        self._turn = to_north_east_up(pose)
        self._drop_m = max(pose.height_m - VEHICLE_MIDDLE_M, pose.height_m / 2)
        sharp_depth_m = self._focal_px * min(scale, 1) * CAR_LENGTH_M / MIN_CAR_PX
        self._min_descent = max(1 / MAX_DEPTH_IN_HEIGHTS, self._drop_m / sharp_depth_m)
        self.footprint = self.positions(self._searched_px())
        """(k, 2) latitude and longitude of the corners of the ground that is seen well enough."""

    def reaches(self, points_px: Floats) -> Bools:
        """Return whether each of (n, 2) x and y lies within the footprint."""
        return self._spare_descent(points_px) >= 0

    def positions(self, points_px: Floats) -> Floats:
        """Return (n, 2) latitude and longitude, for points that it `reaches`."""
        rays = self._rays(points_px)
        origins = np.tile([self._pose.lat, self._pose.lon], (len(rays), 1))
        return displace(origins, rays[:, :2] * self._drop_m / -rays[:, 2:])

    def _rays(self, points_px: Floats) -> Floats:
        """Return (n, 3) each pixel's ray as north, east and up, per metre along the camera's axis."""
        left_up = (np.divide(self._size_px, 2) - points_px) / self._focal_px
        return np.column_stack([np.ones(len(left_up)), left_up]) @ self._turn.T

    def _spare_descent(self, points_px: Floats) -> Floats:
        return -self._rays(points_px)[:, 2] - self._min_descent

    def _searched_px(self) -> Floats:
        """Return the frame's outline in pixels, clipped where its rays become too shallow to search."""
        corners = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) * self._size_px
        spare, outline = self._spare_descent(corners), []
        for this, following in ((0, 1), (1, 2), (2, 3), (3, 0)):
            if spare[this] >= 0:
                outline.append(corners[this])
            if spare[this] * spare[following] < 0:
                share = spare[this] / (spare[this] - spare[following])
                outline.append(corners[this] + share * (corners[following] - corners[this]))
        if len(outline) < 3:
            pose = self._pose
            raise InputError(
                f"at height {pose.height_m:g} m, pitch {pose.pitch_deg:g} and field of view {pose.fov_deg:g} "
                f"degrees, the camera sees no ground on which a car spans {MIN_CAR_PX} px. Pitch -90 is down"
            )
        return np.array(outline)
