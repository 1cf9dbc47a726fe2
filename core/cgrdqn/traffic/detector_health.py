"""How sure a fleet's detectors of one modality have been lately, beside how sure they usually are."""

from collections.abc import Mapping
from statistics import median_high
from typing import NamedTuple

from cgrdqn.traffic.decay import DecayingMean

_LATELY_S, _USUALLY_S = 120, 86_400
_PRIOR_DETECTIONS = 50
_HEALTHY_RATIO = 0.9
_PANEL = 32
"""The most drones followed. A median of so many is steady, and the state stays small in a large fleet."""
_REPLACEABLE_S = 600
"""A drone that has detected nothing for this long gives up its place on a full panel."""


class Scores(NamedTuple):
    """The short-term and long-term means of one detector's scores."""

    lately: DecayingMean = DecayingMean()
    usually: DecayingMean = DecayingMean()

    def plus(self, mean: float, detections: int, time_s: float) -> "Scores":
        return Scores(
            self.lately.decayed_to(time_s, _LATELY_S).plus(mean, detections),
            self.usually.decayed_to(time_s, _USUALLY_S).plus(mean, detections),
        )

    @property
    def has_past(self) -> bool:
        """Whether `usually` rests mostly on more than `lately` does."""
        return self.usually.weight > 2 * self.lately.weight

    def ratio(self, time_s: float) -> float:
        """Return the recent mean over the usual one. Uncalibrated, one detector's 0.6 is another's 0.9."""
        if not (usual := self.usually.mean):
            return 1
        return self.lately.decayed_to(time_s, _LATELY_S).plus(usual, _PRIOR_DETECTIONS).mean / usual


Panel = dict[str, Scores]
"""By drone."""


def with_scores(panel: Panel, scores: Mapping[str, tuple[float, int]], time_s: float) -> Panel:
    """Return the panel with each drone's mean score and number of detections added."""
    panel = panel | {drone: panel[drone].plus(*scores[drone], time_s) for drone in panel if drone in scores}
    idle = [drone for drone, own in panel.items() if own.lately.time_s < time_s - _REPLACEABLE_S]
    for drone in [drone for drone in scores if drone not in panel]:
        if len(panel) >= _PANEL:
            if not idle:
                break
            del panel[idle.pop()]
        panel[drone] = Scores().plus(*scores[drone], time_s)
    return panel


def health(panel: Panel, time_s: float, quorum: int) -> float:
    """Return the median of the active drones' ratios, or 1 unless it clearly fell among at least `quorum`.

    Of two middle values it takes the higher, so most of the drones must have grown unsure. A drone that began
    in the fog knows nothing better, so it is heard only if too few others are.
    """
    latest_s = max((own.lately.time_s for own in panel.values()), default=0)
    active = [own for own in panel.values() if own.lately.time_s >= latest_s - _LATELY_S]
    if len(active) < quorum:
        return 1
    seasoned = [own for own in active if own.has_past]
    voters = seasoned if len(seasoned) >= max(quorum, len(active) / 4) else active
    return min(1, median_high(own.ratio(time_s) for own in voters) / _HEALTHY_RATIO)
