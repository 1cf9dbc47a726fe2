"""What fusion remembers from slot to slot: the vehicles lately at each site, and the detectors' scores."""

from pydantic import BaseModel

from cgrdqn.model.settings import Modality
from cgrdqn.traffic.decay import DecayingMean
from cgrdqn.traffic.detector_health import Panel, health

_MEMORY_S = 300
_PRIOR_VEHICLES, _PRIOR_S = 10, 30
"""What is taken as usual at an unseen site, and its weight in seconds observed."""


class FusionState(BaseModel):
    version: int = 0
    """Counts writes, so that a replica notices another's. It is not a format version."""
    present: dict[str, DecayingMean] = {}
    """By site, the mean of the vehicles present."""
    scores: dict[Modality, Panel] = {}
    sole_sensors: list[Modality] = []
    """The modalities that only one of the fleet's drones carries."""
    last_slot: int = -1
    """The latest slot fused. A slot before it is being fused again."""
    rejected: list[str] = []
    """The drones whose scans of that slot were all set aside as faulty."""

    def note_vehicles(self, site: str, vehicles: float, time_s: float, for_s: float) -> None:
        self.present[site] = self._present(site, time_s).plus(vehicles, for_s)

    def usual_vehicles(self, site: str, time_s: float) -> float:
        return self._present(site, time_s).plus(_PRIOR_VEHICLES, _PRIOR_S).mean

    def _present(self, site: str, time_s: float) -> DecayingMean:
        return self.present.get(site, DecayingMean()).decayed_to(time_s, _MEMORY_S)

    def detector_health(self, modality: Modality, time_s: float) -> float:
        """Return the detectors' recent scores relative to their usual ones, or 1 unless they clearly fell.

        One drone's scores move it only if the fleet has no other with that sensor.
        """
        return health(self.scores.get(modality, {}), time_s, quorum=1 if modality in self.sole_sensors else 2)
