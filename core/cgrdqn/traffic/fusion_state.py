"""What fusion remembers from slot to slot: each site's recent flow, and each detector's confidence."""

import math
from typing import NamedTuple

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.traffic.decay import DecayingMean
from cgrdqn.traffic.detector_health import Panel, health
from cgrdqn.traffic.quarters import QUARTER_S

_LEAST_SEEN_S = 30
_FLOW_MEMORY_S = 300
_FLOW_PRIOR_S = 30
"""The weight of a site's usual flow as a prior, in seconds observed. An unseen site reverts to it."""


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
    scores: dict[Modality, Panel] = {}
    sole_sensors: list[Modality] = []
    """The modalities that only one of the fleet's drones carries."""
    last_slot: int = -1
    """The latest slot fused. A slot before it is being fused again."""
    rejected: list[str] = []
    """The drones whose scans of that slot were all set aside as faulty."""

    def flow_vph(self, site: str, usual_vph: float, time_s: float) -> float:
        if site not in self.sites:
            return usual_vph
        return self.sites[site].flow.decayed_to(time_s, _FLOW_MEMORY_S).plus(usual_vph, _FLOW_PRIOR_S).mean

    def detector_health(self, modality: Modality, time_s: float) -> float:
        """Return the detectors' recent scores relative to their usual ones, or 1 unless they clearly fell.

        One drone's scores move it only if the fleet has no other with that sensor.
        """
        return health(self.scores.get(modality, {}), time_s, quorum=1 if modality in self.sole_sensors else 2)
