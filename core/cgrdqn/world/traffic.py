"""Traffic at the sites: its flow through time, and the vehicles present."""

import numpy as np

from cgrdqn.model.arrays import Floats, Ints
from cgrdqn.model.geodesy import displace
from cgrdqn.world.placement import Placement, within_disc

_SWING_PERIOD_S = (300, 900)
_DWELL_S = 30
_JUNCTION_RADIUS_M = 40


class Traffic:
    """Simulated flows. A site follows its `hourly_vph` if it has one, or else a slow sine about its mean."""

    def __init__(
        self, placement: Placement, swing: float, start_hour: float, rng: np.random.Generator
    ) -> None:
        sites = placement.sites
        self._position = placement.site_position
        self._radius_m = np.array([min(site.radius_m, _JUNCTION_RADIUS_M) for site in sites])
        self._start_hour = start_hour
        self._hourly_vph = np.array([site.hourly_vph or [site.traffic_vph] * 24 for site in sites])
        self._swing = np.array([0 if site.hourly_vph else swing for site in sites])
        self._period_s = rng.uniform(*_SWING_PERIOD_S, len(sites))
        self._phase_rad = rng.uniform(0, 2 * np.pi, len(sites))

    def flow_vph(self, time_s: float) -> Floats:
        """Return (S,) the flows. Hourly figures are interpolated between the middles of their hours."""
        hour, past = divmod(self._start_hour + time_s / 3600 - 0.5, 1)
        this, following = self._hourly_vph[:, int(hour) % 24], self._hourly_vph[:, int(hour + 1) % 24]
        wave = np.sin(self._phase_rad + 2 * np.pi * time_s / self._period_s)
        flow: Floats = (this + past * (following - this)) * (1 + self._swing * wave)
        return flow

    def vehicles(self, time_s: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Return the (V,) site and (V, 2) position of each vehicle present."""
        present = rng.poisson(self.flow_vph(time_s) * _DWELL_S / 3600)
        site = np.repeat(np.arange(len(present)), present)
        return site, displace(self._position[site], within_disc(self._radius_m[site], len(site), rng))
