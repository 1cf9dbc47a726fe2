"""Takes the camera's own motion out of a video.

Each frame is aligned with the oldest keyframe that it shows enough of, so in a hover errors do not add up.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.video.frames import Frame
from cgrdqn.video.homography import inverse, jacobians
from cgrdqn.video.keyframes import Keyframe

MAX_KEYFRAMES = 12
_ENOUGH_SEEN = 0.4
_SAME_GREY = 4
"""Frames that differ by fewer grey levels than this, at the median, show the same ground."""
_MAX_ZOOM = 5
_LOOK_BACK_S = 1
"""After a cut, the first scene is looked for this often."""


@dataclass(frozen=True)
class Placement:
    scene: int
    """0 for the ground of the first frame. A cut to ground that has not been seen starts another."""
    to_first: Floats
    """The homography from this frame's pixels to those of its scene's first frame."""


@dataclass(frozen=True)
class _Placed:
    view: Keyframe
    scene: int
    to_first: Floats
    """In the keyframes' own, smaller pixels."""


class Stabiliser:
    def __init__(self) -> None:
        self._keys: list[_Placed] = []
        self._last: _Placed | None = None
        self._motion: Floats = np.eye(3)
        self._scenes, self._looked_back_s = 0, 0.0

    def place(self, frame: Frame, vehicles_px: Floats) -> Placement | None:
        """Return where the frame lies, or None if the ground has gone blank, as in glare or a fade."""
        view, last = Keyframe(frame.pixels, vehicles_px / np.tile(frame.size_px, 2)), self._last
        placed = None
        if last and last.scene and frame.time_s >= self._looked_back_s + _LOOK_BACK_S:
            self._looked_back_s = frame.time_s
            placed = self._recognised(view, [key for key in self._keys if not key.scene])
        if last and self._keys:
            placed = placed or self._followed(view, last) or self._recognised(view, self._keys)
        if not placed:
            if not last or not self._keys or _look_alike(view, last.view):
                # With nothing to align by, the camera is taken to be still.
                placed = _Placed(view, last.scene, last.to_first) if last else _Placed(view, 0, np.eye(3))
            elif view.has_features:
                self._scenes, self._looked_back_s = self._scenes + 1, 0
                placed = _Placed(view, self._scenes, np.eye(3))
            else:
                return None
            self._keep(placed)
        moved = last and last.scene == placed.scene
        self._motion = inverse(last.to_first) @ placed.to_first if last and moved else np.eye(3)
        self._last = placed
        shrink = np.diag([*np.divide(view.size_px, frame.size_px), 1])
        return Placement(placed.scene, inverse(shrink) @ placed.to_first @ shrink)

    def _followed(self, view: Keyframe, last: _Placed) -> _Placed | None:
        """Place a frame that carries on from the last, which becomes the guide if no keyframe serves."""
        guess = last.to_first @ self._motion
        if placed := self._by_keyframe(view, last.scene, guess):
            return placed
        step = last.view.align(view, np.eye(3))
        step = last.view.recognise(view) if step is None else step
        if step is None or not _is_near(guess := last.to_first @ step, view):
            return None
        if placed := self._by_keyframe(view, last.scene, guess):
            return placed
        self._keep(placed := _Placed(view, last.scene, guess))
        return placed

    def _by_keyframe(self, view: Keyframe, scene: int, guess: Floats) -> _Placed | None:
        keys = [key for key in self._keys if key.scene == scene]
        keys = [k for k in keys if k.view.share_seen(inverse(guess) @ k.to_first) >= _ENOUGH_SEEN]
        for key in keys[:1] + keys[1:][-1:]:  # The newest serves once the oldest looks too different.
            if (step := key.view.align(view, inverse(key.to_first) @ guess)) is not None:
                return _Placed(view, scene, key.to_first @ step)
        return None

    def _recognised(self, view: Keyframe, keys: list[_Placed]) -> _Placed | None:
        for key in keys:
            if (step := key.view.recognise(view)) is not None and _is_near(key.to_first @ step, view):
                return _Placed(view, key.scene, key.to_first @ step)
        return None

    def _keep(self, placed: _Placed) -> None:
        if placed.view.has_features:
            self._keys.append(placed)
        if len(self._keys) > MAX_KEYFRAMES:  # The first few stay, for a camera that comes back.
            del self._keys[MAX_KEYFRAMES // 3]


def _look_alike(first: Keyframe, second: Keyframe) -> bool:
    without_noise = [cv2.blur(each.grey, (9, 9)) for each in (first, second)]
    return bool(np.median(cv2.absdiff(*without_noise)) < _SAME_GREY)


def _is_near(to_first: Floats, view: Keyframe) -> bool:
    """Return whether the first frame's pixels can still describe this view."""
    area = np.linalg.det(jacobians(to_first, np.array([view.size_px]) / 2)[0])
    return bool(_MAX_ZOOM**-2 < area < _MAX_ZOOM**2)
