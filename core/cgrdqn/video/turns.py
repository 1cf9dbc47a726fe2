"""Turning counts at the sites that a video shows."""

import numpy as np

from cgrdqn.counting.stream import StreamCounter
from cgrdqn.counting.watches import TimedWatch
from cgrdqn.model.geodesy import earth_centred
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.protocol.counting.tracks import Watch
from cgrdqn.video.follower import Step
from cgrdqn.video.ground import Ground
from cgrdqn.video.homography import mapped
from cgrdqn.video.watches import WatchCutter

_LENGTHS_KEPT, _LENGTHS_NEEDED = 2_000, 50


class Turns:
    def __init__(self, sites: list[WatchedSite], ground: Ground, start_s: float) -> None:
        """`start_s` is the Unix time of the first frame."""
        self.placed_s = 0.0
        """How much of the video was put on the ground."""
        self.last_watch: Watch | None = None
        self._ground, self._start_s = ground, start_s
        self._cutter, self._counter = WatchCutter(ground), StreamCounter(sites)
        self._lengths_m: list[float] = []

    @property
    def vehicle_length_m(self) -> float | None:
        """The median of the first vehicles' lengths, which shows up a wrong height or lens."""
        return float(np.median(self._lengths_m)) if len(self._lengths_m) >= _LENGTHS_NEEDED else None

    def add(self, step: Step) -> None:
        self._count(self._cutter.add(step))
        if self._cutter.is_watching and step.placement and len(self._lengths_m) < _LENGTHS_KEPT:
            boxes = step.boxes.only(step.is_tracked)
            half_px = boxes.sides_px / 2 * np.eye(2)[boxes.sides_px.argmax(axis=1)]
            ends_px = [mapped(step.placement.to_first, boxes.centres_px + way * half_px) for way in (-1, 1)]
            reached = self._ground.reaches(ends_px[0]) & self._ground.reaches(ends_px[1])
            back_m, front_m = (earth_centred(self._ground.positions(each[reached])) for each in ends_px)
            self._lengths_m += np.linalg.norm(front_m - back_m, axis=1).tolist()

    def finish(self) -> tuple[list[WatchedSite], list[CountBin]]:
        """Return the sites, with any legs that were proposed, and their bins."""
        self._count(self._cutter.flush())
        bins = self._counter.finish()
        return self._counter.sites, bins

    def _count(self, watches: list[tuple[float, Watch]]) -> None:
        for start_s, watch in watches:
            self._counter.add(TimedWatch("video", self._start_s + start_s, watch))
            self.placed_s, self.last_watch = self.placed_s + watch.duration_s, watch
