"""A frame's view of the ground, and how to align another frame with it."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.perception.camera.images import Pixels
from cgrdqn.video.homography import inverse, mapped

SIDE_PX = 480
"""Frames are aligned at this size, whatever their own."""
_MAX_CORNERS, _MIN_AGREEING = 150, 15
_MIN_AGREEING_SHARE = 0.35
_AGREE_PX = 1.0
_MIN_CONTRAST = 6
"""Grey levels. Sensor noise and compression leave less than this at this size."""


class Keyframe:
    def __init__(self, pixels: Pixels, vehicles: Floats) -> None:
        """`vehicles` are (n, 4) boxes in shares of the frame's width and height. They are not ground."""
        shrink = SIDE_PX / max(pixels.shape[:2])
        self.size_px = (max(2, round(pixels.shape[1] * shrink)), max(2, round(pixels.shape[0] * shrink)))
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        how = cv2.INTER_AREA if shrink < 0.7 else cv2.INTER_LINEAR
        self.grey = cv2.resize(grey, self.size_px, interpolation=how)
        # Without its broad shading, a frame still matches after the exposure or the light has changed.
        self._detail = cv2.addWeighted(self.grey, 1, cv2.blur(self.grey, (31, 31)), -1, 128)
        self._vehicles_px = vehicles * np.tile(self.size_px, 2)

    @property
    def has_features(self) -> bool:
        return len(self._corners) >= 2 * _MIN_AGREEING

    def share_seen(self, to_other: Floats) -> float:
        """Return the share of its corners that another frame shows."""
        return float(self._inside(mapped(to_other, self._corners)).mean())

    def align(self, other: "Keyframe", guess: Floats) -> Floats | None:
        """Return the homography from `other` to this frame, refined from a guess by Lucas-Kanade flow."""
        start = self._corners[other._inside(mapped(inverse(guess), self._corners))].astype(np.float32)
        if len(start) < _MIN_AGREEING:
            return None
        warped = cv2.warpPerspective(other._detail, guess, self.size_px, borderValue=(128,))
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
        end, found, _ = cv2.calcOpticalFlowPyrLK(
            self._detail, warped, start, start.copy(), winSize=(16, 16), maxLevel=2, criteria=until
        )
        kept = found.ravel() == 1
        correction = _fitted(end[kept], start[kept], _AGREE_PX, _MIN_AGREEING_SHARE * len(start))
        return None if correction is None else correction @ guess

    def recognise(self, other: "Keyframe") -> Floats | None:
        """Return the homography from `other` to this frame with no guess, by matching ORB features."""
        (own_px, own), (other_px, others) = self._features, other._features
        if min(len(own_px), len(other_px)) < _MIN_AGREEING:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(others, own)
        start, end = other_px[[m.queryIdx for m in matches]], own_px[[m.trainIdx for m in matches]]
        guess = _fitted(start, end, 3 * _AGREE_PX, 0)
        return None if guess is None else self.align(other, guess)

    @cached_property
    def _ground(self) -> Pixels:
        mask = np.full(self.grey.shape, 255, np.uint8)
        for x1, y1, x2, y2 in (self._vehicles_px + np.array([-8, -8, 9, 9])).clip(0).astype(int):
            mask[y1:y2, x1:x2] = 0
        return mask

    @cached_property
    def _corners(self) -> Floats:
        # Contrast is judged before the shading is taken off, since that leaves a halo round each vehicle.
        grey, detail = (cv2.GaussianBlur(each, (5, 5), 0) for each in (self.grey, self._detail))
        has_contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((7, 7))) >= _MIN_CONTRAST
        found = cv2.goodFeaturesToTrack(detail, _MAX_CORNERS, 0.01, 12, mask=self._ground * has_contrast)
        return np.zeros((0, 2)) if found is None else found.reshape(-1, 2).astype(float)

    @cached_property
    def _features(self) -> tuple[Floats, Any]:
        finder = cv2.ORB.create(500, edgeThreshold=15, fastThreshold=10)
        points, descriptors = finder.detectAndCompute(self._detail, self._ground)
        return np.array([point.pt for point in points]), descriptors

    def _inside(self, points_px: Floats) -> Any:
        return ((points_px >= 4) & (points_px < np.subtract(self.size_px, 4))).all(axis=1)


def _fitted(start: Any, end: Any, within_px: float, least: float) -> Floats | None:
    """Return the homography that most pairs of points agree on, if enough do and it mirrors nothing."""
    if len(start) < _MIN_AGREEING:
        return None
    homography, agree = cv2.findHomography(start, end, cv2.RANSAC, within_px, maxIters=500)
    if homography is None or agree.sum() < max(least, _MIN_AGREEING) or np.linalg.det(homography) < 0.01:
        return None
    return np.asarray(homography, float)
