"""The flow at each site through time."""

import numpy as np

from cgrdqn.model.arrays import Floats
from cgrdqn.world.placement import Placement

_SWING_PERIOD_S = (300, 900)


class Traffic:
    """Simulated flows. A site follows its `hourly_vph` if it has one, or else a slow sine about its mean."""

    def __init__(
        self, placement: Placement, swing: float, start_hour: float, rng: np.random.Generator
    ) -> None:
        sites = placement.sites
        self.start_hour = start_hour
        self._hourly_vph = np.array([site.hourly_vph or [site.traffic_vph] * 24 for site in sites])
        self._swing = np.array([0 if site.hourly_vph else swing for site in sites])
        self._period_s = rng.uniform(*_SWING_PERIOD_S, len(sites))
        self._phase_rad = rng.uniform(0, 2 * np.pi, len(sites))

    def flow_vph(self, time_s: float) -> Floats:
        """Return (S,) the flows. Hourly figures are interpolated between the middles of their hours."""
        hour, past = divmod(self.start_hour + time_s / 3600 - 0.5, 1)
        this, following = self._hourly_vph[:, int(hour) % 24], self._hourly_vph[:, int(hour + 1) % 24]
        wave = np.sin(self._phase_rad + 2 * np.pi * time_s / self._period_s)
        flow: Floats = (this + past * (following - this)) * (1 + self._swing * wave)
        return flow

    def peak_vph(self, site: int) -> float:
        return float(self._hourly_vph[site].max() * (1 + self._swing[site]))
