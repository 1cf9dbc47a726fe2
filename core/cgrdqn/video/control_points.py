"""Where a video's pixels lie on the ground, given a few points that are known in both."""

from pathlib import Path

import cv2
import numpy as np

from cgrdqn.errors import InputError, naming
from cgrdqn.files import read_bytes
from cgrdqn.inputs.tables.listing import Listing, Names, parse_list
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.geodesy import displace, offsets_m
from cgrdqn.perception.camera.view import CAR_LENGTH_M, MIN_CAR_PX
from cgrdqn.video.homography import jacobians, mapped
from cgrdqn.video.stabiliser import Placement

MAX_BYTES, MAX_POINTS = 1_000_000, 1_000
_MAX_ERROR_M = 5
_MIN_BREADTH = 0.03
"""Points whose spread across their line is under this share of that along it do not fix a view."""
_NAMES: Names = {"x": ("(pixel |image )?x( px)?|u|column",), "y": ("(pixel |image )?y( px)?|v|row",)}


class SurveyedGround:
    """The first scene's ground. Two or three points suppose a view straight down; four or more allow any."""

    def __init__(self, points_px: Floats, positions: Floats) -> None:
        """Both are (n, 2): x and y in the first frame, and latitude and longitude."""
        if not 2 <= len(np.unique(points_px, axis=0)) <= MAX_POINTS or len(np.unique(positions, axis=0)) < 2:
            raise InputError(f"expected 2 to {MAX_POINTS:,} different control points")
        self._origin = positions[0]
        self.middle: tuple[float, float] = tuple(np.median(positions, axis=0).tolist())
        north_east_m = offsets_m(self._origin, positions)
        fit = _similarity if len(points_px) < 4 else _homography
        self._to_metres = fit(points_px, north_east_m)
        error_m = np.hypot(*(mapped(self._to_metres, points_px) - north_east_m).T)
        if error_m.max() > _MAX_ERROR_M:
            raise InputError(
                f"the control points disagree: number {error_m.argmax() + 1} is {error_m.max():.0f} m from "
                "where they put it. Check them, and give four or more unless the camera looks straight down"
            )

    def follow(self, time_s: float, size_px: tuple[int, int], placement: Placement) -> bool:
        return placement.scene == 0

    def reaches(self, points_px: Floats) -> Bools:
        # Beyond the horizon the determinant changes sign.
        area_m2: Floats = np.linalg.det(jacobians(self._to_metres, points_px))
        return (area_m2 > 0) & (area_m2 < (CAR_LENGTH_M / MIN_CAR_PX) ** 2)

    def positions(self, points_px: Floats) -> Floats:
        return displace(np.tile(self._origin, (len(points_px), 1)), mapped(self._to_metres, points_px))


def read_control_points(path: Path) -> SurveyedGround:
    """Read a table of x, y, lat and lon."""
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        rows = Listing(parse_list(data, _NAMES, ListOptions(), lambda _: True), _NAMES, ListOptions())
        if not rows.has_positions or not rows.columns.keys() >= {"x", "y"}:
            raise InputError("expected the columns x and y, in the first frame's pixels, and lat and lon")
        points_px = np.array([rows.numbers(axis, -100_000, 100_000, "px") for axis in "xy"], float).T
        positions = np.array([each or (np.nan, np.nan) for each in rows.positions()], float)
        if (empty := np.isnan(np.hstack([points_px, positions])).any(axis=1)).any():
            raise InputError(f"row {rows.cells.index[empty.argmax()]} lacks one of x, y, lat and lon")
        return SurveyedGround(points_px, positions)


def _similarity(points_px: Floats, north_east_m: Floats) -> Floats:
    turn, shift = np.polyfit(points_px @ [1, 1j], north_east_m @ [1, 1j], 1)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def _homography(points_px: Floats, north_east_m: Floats) -> Floats:
    # Any one point may be the only one off the line.
    for others in (np.delete(points_px, left_out, axis=0) for left_out in range(len(points_px))):
        along, across = np.linalg.svd(others - others.mean(axis=0), compute_uv=False)
        if across <= _MIN_BREADTH * along:
            raise InputError("all the control points, or all but one, lie near a line. Spread them out")
    fitted = cv2.findHomography(points_px, north_east_m)[0]
    if fitted is None or (np.linalg.det(jacobians(np.asarray(fitted, float), points_px)) <= 0).any():
        raise InputError(
            "the control points mirror or fold the ground. Check that none is swapped with another, "
            "that lat and lon are not swapped, and that y counts down from the top"
        )
    return np.asarray(fitted, float)
