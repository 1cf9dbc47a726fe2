"""What fusion remembers from slot to slot: each site's recent flow, and each detector's confidence."""

import math
from typing import NamedTuple

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.traffic.quarters import QUARTER_S

_LEAST_SEEN_S = 30
_FLOW_MEMORY_S = 300
_FLOW_PRIOR_S = 30
"""The weight of a site's usual flow as a prior, in seconds observed. An unseen site reverts to it."""
_LATELY_S, _USUALLY_S = 120, 86_400
_CONFIDENCE_PRIOR_DETECTIONS = 50
_HEALTHY_RATIO = 0.9


class DecayingMean(NamedTuple):
    """A weighted mean whose weights decay exponentially, each time that `decayed_to` is called."""

    total: float = 0
    weight: float = 0
    time_s: float = 0

    def decayed_to(self, time_s: float, memory_s: float) -> "DecayingMean":
        kept = math.exp(-max(0, time_s - self.time_s) / memory_s)
        return DecayingMean(self.total * kept, self.weight * kept, max(time_s, self.time_s))

    def plus(self, value: float, weight: float) -> "DecayingMean":
        return DecayingMean(self.total + value * weight, self.weight + weight, self.time_s)

    @property
    def mean(self) -> float:
        return max(0, self.total / self.weight)


class SiteMemory(NamedTuple):
    flow: DecayingMean = DecayingMean()
    quarter: DecayingMean = DecayingMean()
    """The mean flow in the quarter-hour that begins at its `time_s`. A plain mean: never decayed."""

    @property
    def has_quarter(self) -> bool:
        """Whether the site was seen for long enough in `quarter` for its mean to be kept."""
        return self.quarter.weight >= _LEAST_SEEN_S

    def with_flow(self, time_s: float, flow_vph: float, for_s: float) -> "SiteMemory":
        """Add a flow seen for `for_s`, or retract one if negative. One older than the latest weighs less."""
        flow, quarter = self.flow.decayed_to(time_s, _FLOW_MEMORY_S), self.quarter
        flow = flow.plus(flow_vph, for_s * math.exp((time_s - flow.time_s) / _FLOW_MEMORY_S))
        if (begins_s := time_s // QUARTER_S * QUARTER_S) > quarter.time_s:
            quarter = DecayingMean(time_s=begins_s)
        return SiteMemory(flow, quarter.plus(flow_vph, for_s) if begins_s == quarter.time_s else quarter)


class FusionState(BaseModel):
    version: int = 0
    """Counts writes, so that a replica notices another's. It is not a format version."""
    sites: dict[str, SiteMemory] = {}
    confidence: dict[Modality, tuple[DecayingMean, DecayingMean]] = {}
    """By modality, the short-term and long-term means of the detections' scores."""
    last_slot: int = -1
    """The latest slot fused. A slot before it is being fused again."""

    def flow_vph(self, site: str, usual_vph: float, time_s: float) -> float:
        if site not in self.sites:
            return usual_vph
        return self.sites[site].flow.decayed_to(time_s, _FLOW_MEMORY_S).plus(usual_vph, _FLOW_PRIOR_S).mean

    def note_confidence(self, modality: Modality, mean: float, detections: int, time_s: float) -> None:
        lately, usually = self.confidence.get(modality, (DecayingMean(), DecayingMean()))
        self.confidence[modality] = (
            lately.decayed_to(time_s, _LATELY_S).plus(mean, detections),
            usually.decayed_to(time_s, _USUALLY_S).plus(mean, detections),
        )

    def detector_health(self, modality: Modality, time_s: float) -> float:
        """Return the detector's recent mean score relative to its usual one, or 1 unless it clearly fell.

        A ratio is used because detectors are not calibrated: one's 0.6 is another's 0.9.
        """
        lately, usually = self.confidence.get(modality, (DecayingMean(), DecayingMean()))
        if not usually.total:
            return 1
        lately = lately.decayed_to(time_s, _LATELY_S).plus(usually.mean, _CONFIDENCE_PRIOR_DETECTIONS)
        return min(1, lately.mean / usually.mean / _HEALTHY_RATIO)
