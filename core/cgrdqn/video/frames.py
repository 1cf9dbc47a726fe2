"""A video file or stream, as upright frames a few times a second."""

import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from cgrdqn.errors import InputError
from cgrdqn.perception.camera.images import Pixels

DEFAULT_FPS = 5
MAX_SIDE_PX = 8_192
SILENCE_S = 10
"""A stream that sends nothing for this long has ended."""
_LIVE = ("rtsp", "rtsps", "rtmp", "rtmps", "rtp", "udp", "srt")
"""These senders do not wait for a slow reader."""
_STREAMS = (*_LIVE, "http", "https", "tcp")
_NOT_VIDEO = re.compile(r"image2|(?!m?jpeg)\w+_pipe|tty|concat")
_MISSING_S = 0.5
"""A file that ends this long before it says it does was cut short."""
_Timed = tuple[float, av.VideoFrame]


@dataclass(frozen=True)
class Frame:
    time_s: float
    """Since the first frame."""
    pixels: Pixels
    """(height, width, 3) RGB, perhaps resized."""
    size_px: tuple[int, int]
    """The width and height before resizing. Every position in pixels refers to these."""
    decoded: av.VideoFrame | None = None

    def at_scale(self, scale: float) -> Pixels:
        """Return its pixels at another scale, from the full frame if there is one."""
        source = self.decoded or av.VideoFrame.from_ndarray(self.pixels, "rgb24")
        return _upright(source, self.size_px, scale, VideoReformatter())


class Video:
    """A path, `-` for standard input, or a URL such as rtsp://camera/main."""

    def __init__(self, source: str | Path) -> None:
        scheme, _, rest = str(source).partition("://")
        self.is_stream = bool(rest) or str(source) == "-"
        self.is_live = bool(rest) and scheme.lower() in _LIVE
        self.name = f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}" if rest else str(source)
        """The source without any password, for messages."""
        if rest and scheme.lower() not in _STREAMS:
            raise self._error(f"a stream's address starts with one of {', '.join(_STREAMS)}")
        self._container = self._opened(str(source))
        if _NOT_VIDEO.fullmatch(self._container.format.name) or not self._container.streams.video:
            self._container.close()
            raise self._error(f"it holds no video. Its content is {self._container.format.long_name}")
        self._stream = self._container.streams.video[0]
        self._frame_s = 1 / float(self._stream.guessed_rate or 25)
        self.duration_s = self._stated_duration_s()
        self._read_s, self._damaged_s = 0.0, float("inf")
        self._is_being_read = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_being_read:  # Otherwise the reader closes it, perhaps in another thread.
            self._container.close()

    def frames(self, fps: float = DEFAULT_FPS, scale: float = 1) -> Iterator[Frame]:
        """Yield the first frame, `fps` frames a second by their timestamps, and the last.

        A video that is cut short or damaged yields what it can, and then raises InputError.
        """
        resizer, size_px, count = VideoReformatter(), None, 0
        self._is_being_read = True
        with self._container:
            for time_s, frame in _sampled(self._decoded(fps), fps):
                size_px, count = size_px or self._checked_size_px(frame, scale), count + 1
                yield Frame(time_s, _upright(frame, size_px, scale, resizer), size_px, frame)
        if self.duration_s and self._read_s < self.duration_s - max(_MISSING_S, 2 * self._frame_s):
            raise self._error(f"it is cut short: it ends at {self._read_s:.1f} s of {self.duration_s:.1f} s")
        if count < 2:
            raise self._error(
                "it is one picture, not a video" if count else "none of its frames can be decoded"
            )
        if self._damaged_s < float("inf") and not self.is_live:
            raise self._error(f"it is damaged or cut at {self._damaged_s:.1f} s. Bad frames were left out")

    def _decoded(self, fps: float) -> Iterator[_Timed]:
        """Yield sound frames with their time, which rises even where the timestamps start again."""
        time_s, stamp_s = -self._frame_s, None
        start_s = (self._container.start_time or 0) / av.time_base
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base) - start_s
                    self._read_s = max(self._read_s, end_s)
                if packet.stream.index != self._stream.index:
                    continue
                self._stream.codec_context.skip_frame = "NONREF" if self._is_spare(packet, fps) else "DEFAULT"
                try:
                    frames = [each for each in packet.decode() if isinstance(each, av.VideoFrame)]
                except av.InvalidDataError:
                    frames, self._damaged_s = [], min(self._damaged_s, max(time_s, 0))
                for frame in frames:
                    if frame.is_corrupt:
                        self._damaged_s = min(self._damaged_s, max(time_s, 0))
                        continue
                    step_s = 0 if frame.time is None or stamp_s is None else frame.time - stamp_s
                    time_s, stamp_s = time_s + (step_s if step_s > 0 else self._frame_s), frame.time
                    self._read_s = max(self._read_s, time_s)
                    yield time_s, frame
        except av.FFmpegError as error:
            raise self._error(f"it breaks off at {max(time_s, 0):.1f} s: {_cause(error)}") from None

    def _is_spare(self, packet: "av.Packet[Any]", fps: float) -> bool:
        """Return whether its frame will not be searched, and so is needed only if others refer to it."""
        if packet.pts is None or not packet.duration or not packet.time_base:
            return False
        time_s = float((packet.pts - (self._stream.start_time or 0)) * packet.time_base)
        shown_s = float(packet.duration * packet.time_base)
        return shown_s < 0.5 / fps and _tick(time_s - shown_s, fps) == _tick(time_s, fps)

    def _opened(self, source: str) -> InputContainer:
        try:
            if source == "-":
                return av.open(sys.stdin.buffer, "r", container_options={"protocol_whitelist": "pipe"})
            if self.is_stream:
                return av.open(source, "r", container_options={"rtsp_flags": "prefer_tcp"}, timeout=SILENCE_S)
            path = Path(source)
            if path.is_file() and not path.stat().st_size:
                raise self._error("the file is empty")
            # A playlist under a video's name must not send us to the network.
            return av.open(f"file:{path}", "r", container_options={"protocol_whitelist": "file"})
        except (av.InvalidDataError, av.EOFError):
            raise self._error(
                "it is not a video, or was cut short before its index was written, as by a loss of power"
            ) from None
        except av.FFmpegError as error:
            raise self._error(_cause(error)) from None

    def _stated_duration_s(self) -> float | None:
        container = self._container
        if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration to fit what is left.
            return float(self._stream.frames * (self._stream.time_base or 0)) or None
        return container.duration / av.time_base if container.duration and not self.is_live else None

    def _checked_size_px(self, frame: av.VideoFrame, scale: float) -> tuple[int, int]:
        if max(frame.width, frame.height) * max(scale, 1) > MAX_SIDE_PX:
            raise self._error(
                f"its frames are {frame.width} x {frame.height} px. "
                f"The limit is {MAX_SIDE_PX:,} px a side, before and after scaling"
            )
        return (frame.height, frame.width) if _turns(frame) % 2 else (frame.width, frame.height)

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}")


def _sampled(frames: Iterator[_Timed], fps: float) -> Iterator[_Timed]:
    """Yield the first frame of each tick, and the very last."""
    last_tick, skipped = -1, None
    for timed in frames:
        skipped = timed
        if (tick := _tick(timed[0], fps)) > last_tick:
            last_tick, skipped = tick, None
            yield timed
    if skipped:
        yield skipped


def _tick(time_s: float, fps: float) -> int:
    return math.floor((time_s + 0.002) * fps)  # Timestamps are rounded.


def _turns(frame: av.VideoFrame) -> int:
    """Return the quarter turns anticlockwise that a player gives it."""
    return round(frame.rotation / 90) % 4


def _upright(
    frame: av.VideoFrame, size_px: tuple[int, int], scale: float, resizer: VideoReformatter
) -> Pixels:
    width, height = (
        max(2, round(side * scale)) for side in (size_px[::-1] if _turns(frame) % 2 else size_px)
    )
    resized = resizer.reformat(frame, width, height, "rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(resized.to_ndarray(), _turns(frame)), np.uint8)


def _cause(error: av.FFmpegError) -> str:
    return f"nothing came for {SILENCE_S} s" if isinstance(error, av.ExitError) else str(error.strerror)
