"""A picture of a video's tracks, and a copy of the video with its vehicles marked."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from cgrdqn.counting.lines import Line
from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.model.arrays import Floats
from cgrdqn.perception.camera.images import Pixels
from cgrdqn.video.follower import Step
from cgrdqn.video.homography import inverse, mapped
from cgrdqn.video.tracker import ENDED_S, Point

_PICTURE_PX, _VIDEO_PX = 1_800, 1_280
_MOSAIC_S = 2
_COLOURS = ((240, 228, 66), (86, 180, 233), (230, 159, 0), (0, 214, 156), (255, 143, 203), (255, 106, 60))
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_MS = Fraction(1, 1000)


class TrackPicture:
    """The first scene's ground, as far as the camera turned, with every track and line on it."""

    def __init__(self, path: Path, lines: Sequence[Line]) -> None:
        self._path, self._lines = path, lines
        self._ground, self._ink = np.zeros((2, _PICTURE_PX, _PICTURE_PX, 3), np.uint8)
        self._to_picture: Floats | None = None
        self._ends: dict[int, Point] = {}
        self._pasted_s = -np.inf

    def add(self, step: Step) -> None:
        frame = step.frame
        if not step.placement or step.placement.scene:
            return
        zoom = _PICTURE_PX / 1.25 / np.hypot(*frame.size_px)
        left, top = (_PICTURE_PX - zoom * np.array(frame.size_px)) / 2
        self._to_picture = np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]])
        if frame.time_s >= self._pasted_s + _MOSAIC_S:
            self._pasted_s, pixels = frame.time_s, frame.at_scale(min(zoom, 1))
            grow = np.diag([*np.divide(frame.size_px, pixels.shape[1::-1]), 1])
            to_picture = self._to_picture @ step.placement.to_first @ grow
            pasted = cv2.warpPerspective(pixels, to_picture, (_PICTURE_PX,) * 2, flags=cv2.INTER_NEAREST)
            cv2.copyTo(pasted, cv2.inRange(self._ground, _BLACK, _BLACK), self._ground)
        for point in step.points:
            last, self._ends[point.track] = self._ends.get(point.track, point), point
            start, end = _spots(self._to_picture, [(last.x_px, last.y_px), (point.x_px, point.y_px)])
            cv2.line(self._ink, start, end, _colour(point.track), 2)
        self._ends = {id: end for id, end in self._ends.items() if end.time_s > frame.time_s - ENDED_S}

    def close(self) -> None:
        if self._to_picture is None:
            return
        picture = np.where(self._ink.any(axis=2, keepdims=True), self._ink, self._ground // 4 * 3)
        _draw_lines(picture, self._lines, self._to_picture)
        left, top, width, height = cv2.boundingRect(picture.max(axis=2))
        used = picture[top : top + height, left : left + width] if width else picture
        write_whole(self._path, cv2.imencode(self._path.suffix, used[..., ::-1])[1].tobytes())


class AnnotatedVideo:
    """The frames that were searched, at their own times, with each vehicle's box, class and track id."""

    def __init__(self, path: Path, lines: Sequence[Line], names: Sequence[str]) -> None:
        self._path, self._lines, self._names = path, lines, names
        self._container = av.open(f"file:{path}", "w")
        self._stream: av.VideoStream | None = None

    def add(self, step: Step) -> None:
        frame, boxes = step.frame, step.boxes.only(step.is_tracked)
        zoom = min(_VIDEO_PX / max(frame.size_px), 1)
        pixels, shrink = frame.at_scale(zoom).copy(), np.diag([zoom, zoom, 1])
        if step.placement and not step.placement.scene:
            _draw_lines(pixels, self._lines, shrink @ inverse(step.placement.to_first))
        for box, kind, track in zip(boxes.corners_px, boxes.kind, np.asarray(boxes.track), strict=True):
            top_left, bottom_right = _spots(shrink, box.reshape(2, 2))
            cv2.rectangle(pixels, top_left, bottom_right, _colour(track), 2)
            _write(pixels, f"{self._names[kind]:.20} {track}", top_left, _colour(track))
        if not self._stream:
            self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"})
            self._stream.height, self._stream.width = (side // 2 * 2 for side in pixels.shape[:2])
            self._stream.codec_context.time_base = _MS
        drawn = av.VideoFrame.from_ndarray(pixels, "rgb24")
        drawn.pts, drawn.time_base = round(frame.time_s / _MS), _MS
        self._encode(self._stream, drawn)

    def close(self) -> None:
        with self._container:
            if self._stream:
                self._encode(self._stream, None)

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        try:
            self._container.mux(stream.encode(frame))
        except av.FFmpegError as error:
            self._stream = None
            raise InputError(f"{self._path}: cannot be written: {error.strerror}") from None


def _draw_lines(pixels: Pixels, lines: Sequence[Line], to_pixels: Floats) -> None:
    """Draw each line with its id, and an arrow in the direction that counts as forward."""
    for line in lines:
        start, end = np.array(line.start), np.array(line.end)
        middle, forward = (start + end) / 2, (end - start)[::-1] * [-1, 1] / 8
        spots = _spots(to_pixels, [start, end, middle, middle + forward])
        cv2.line(pixels, spots[0], spots[1], _WHITE, 2, cv2.LINE_AA)
        cv2.arrowedLine(pixels, spots[2], spots[3], _WHITE, 2, cv2.LINE_AA, tipLength=0.4)
        _write(pixels, f"{line.id:.30}", spots[0], _WHITE)


def _write(pixels: Pixels, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    for offset, ink in ((1, _BLACK), (0, colour)):
        cv2.putText(pixels, text, (at[0] + offset, at[1] - 5 + offset), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink)


def _spots(to_pixels: Floats, points_px: ArrayLike) -> list[tuple[int, int]]:
    spots = mapped(to_pixels, np.asarray(points_px, float)).clip(-1e6, 1e6)
    return [(round(x), round(y)) for x, y in spots.tolist()]


def _colour(track: int) -> tuple[int, int, int]:
    return _COLOURS[track % len(_COLOURS)]
