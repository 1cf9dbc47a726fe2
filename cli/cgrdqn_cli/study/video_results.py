"""What cgrdqn count says of a video."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.counts import CountBin
from cgrdqn.video.crossings import Crossings
from cgrdqn.video.follower import Step
from cgrdqn.video.turns import Turns
from cgrdqn_cli.study import count_results
from cgrdqn_cli.terminal import notes, print_json, print_line, print_table, printable

_SLOWEST_FPS = 2.5
_LIKELY_LENGTH_M = 3, 7
_WORTH_SAYING_S, _MOST = 0.5, 0.9


@dataclass(frozen=True)
class Counting:
    """The sites to count at, and the options that a file of tracks has too."""

    sites: list[WatchedSite]
    zone: ZoneInfo
    start: datetime | None
    bicycles: bool
    write_sites: Path | None
    reports: count_results.ReportFiles


@dataclass
class Results:
    counting: Counting
    crossings: Crossings | None
    turns: Turns | None = None
    zone: ZoneInfo = field(default=ZoneInfo("UTC"))
    frames: int = 0
    seconds: float = 0
    elsewhere_s: float = 0
    """How long the first frame's ground was not recognised."""
    tracks: int = 0

    def add(self, step: Step) -> None:
        if not step.placement or step.placement.scene:
            self.elsewhere_s += step.frame.time_s - self.seconds
        self.frames, self.seconds = self.frames + 1, step.frame.time_s
        self.tracks = max([self.tracks, *(point.track for point in step.points)])
        if self.crossings:
            self.crossings.add(step)
        if self.turns:
            self.turns.add(step)

    def show(self, as_json: bool, failure: Exception | None, *, is_leased: bool) -> None:
        sites, bins = self.turns.finish() if self.turns else ([], [])
        lines = self.crossings.finish() if self.crossings else {}
        said = [] if is_leased else self._doubts(sites, bins)
        if failure:
            said.append(f"These counts are of the first {self.seconds:.1f} s only.")
        if as_json:
            crossed = [{"id": id, "forward": ways[0], "backward": ways[1]} for id, ways in lines.items()]
            video = {"frames": self.frames, "seconds": round(self.seconds, 3), "tracks": self.tracks}
            more = {"lines": crossed, "video": video, "notes": said, "error": failure and str(failure)}
            print_json(count_results.counts_document(sites, bins, self.zone) | more)
        else:
            if lines:
                rows = ([printable(id), *map(str, ways)] for id, ways in lines.items())
                print_table([["line", "forward", "backward"], *rows])
            count_results.print_counts(sites, bins, self.zone)
            print_line(f"{self.tracks:,} tracks in {self.frames:,} frames of {self.seconds:.1f} s.", notes)
        for line in said:
            print_line(line, notes)
        if self.counting.write_sites:
            count_results.write_sites(self.counting.write_sites, sites)
        if self.counting.reports.forms and (bins or not failure):
            for line in self.counting.reports.write(sites, bins, self.zone, simulated=False):
                print_line(line, notes)

    def _doubts(self, sites: list[WatchedSite], bins: list[CountBin]) -> list[str]:
        said, turns = [], self.turns
        if not self.tracks:
            said.append("No vehicle was followed. If there are some, try another --scale or --detector.")
        if self.seconds > 2 and (fps := (self.frames - 1) / self.seconds) < _SLOWEST_FPS:
            said.append(f"Only {fps:.1f} frames a second were searched, so fast vehicles may be missed.")
        if self.crossings and self.elsewhere_s >= _WORTH_SAYING_S:
            said.append(
                f"For {self.elsewhere_s:.1f} s the video was blank or showed other ground, as after a cut, "
                "and the lines counted nothing."
            )
        if not turns:
            return said
        if (unplaced_s := self.seconds - turns.placed_s) >= _WORTH_SAYING_S:
            said.append(f"{unplaced_s:.1f} s could not be put on the ground, and count as unwatched.")
        if (length_m := turns.vehicle_length_m) and not _LIKELY_LENGTH_M[0] <= length_m <= _LIKELY_LENGTH_M[
            1
        ]:
            said.append(
                f"The usual vehicle comes out {length_m:.1f} m long. If they are cars, the height, field of "
                "view or control points are wrong, and so are the speeds and queues."
            )
        if turns.last_watch and not bins:
            lat, lon = np.mean(turns.last_watch.footprint, axis=0)
            said.append(f"No site was watched whole. The video shows the ground around {lat:.5f},{lon:.5f}.")
        elif unseen := len(sites) - len({each.site for each in bins}):
            said.append(f"{unseen:,} of the {len(sites):,} sites were not watched.")
        elif (watched_s := sum(each.watched_s for each in bins) / len(sites)) < _MOST * turns.placed_s:
            said.append(
                f"A site was in view whole for {watched_s:.0f} of {turns.placed_s:.0f} s, and only those are "
                "counted. Fly higher, so that every leg stays in the frame."
            )
        return said
