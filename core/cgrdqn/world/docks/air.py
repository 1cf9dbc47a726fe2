"""The wind that really blows: the forecast, with an error that drifts, and gusts."""

import cmath
import math

import numpy as np

from cgrdqn.model.settings import Weather
from cgrdqn.sorties.problem import Problem

_MAST_M = 10
_SHEAR = (0.15, 0.28)
"""The range of the power law's exponent: 1.4 to 1.9 times the wind at 100 m."""
_BREEZE_M_S, _GUST_FACTOR = 2, 1.35
"""What blows where the forecast gives no wind, and no gusts."""
_VEER_RAD = 0.3
_DRIFT_PERIODS_S, _GUST_PERIODS_S = (3_600, 14_400), (15, 150)
_WAVES = 3
_AVERAGED_S, _SAMPLED_S = 600, 10


class _Waves:
    """A random sum of sines with a standard deviation of 1. It is the same however it is stepped through."""

    peak = math.sqrt(2 * _WAVES)

    def __init__(self, periods_s: tuple[float, float], rng: np.random.Generator) -> None:
        rates, phases = math.tau / rng.uniform(*periods_s, _WAVES), rng.uniform(0, math.tau, _WAVES)
        self._waves = list(zip(rates.tolist(), phases.tolist(), strict=True))

    def at(self, time_s: float) -> float:
        return sum(math.sin(rate * time_s + phase) for rate, phase in self._waves) * self.peak / _WAVES


class Air:
    def __init__(self, problem: Problem, error: float, rng: np.random.Generator) -> None:
        self.forecast_at, self._error = problem.weather_at, error
        self._shear, self._from_deg = rng.uniform(*_SHEAR), rng.uniform(0, 360)
        self._drift, self._veer = _Waves(_DRIFT_PERIODS_S, rng), _Waves(_DRIFT_PERIODS_S, rng)
        self._gusts = _Waves(_GUST_PERIODS_S, rng)

    def wind_m_s(self, time_s: float, height_m: float) -> complex:
        """Return the air's velocity east, and north as the imaginary part."""
        weather = self.forecast_at(time_s)
        mean_m_s = weather.wind_m_s
        if mean_m_s is None:
            mean_m_s = _BREEZE_M_S if weather.gust_m_s is None else weather.gust_m_s / _GUST_FACTOR
        gust_m_s = max(mean_m_s, weather.gust_m_s or _GUST_FACTOR * mean_m_s)
        speed_m_s = max(0, mean_m_s + (gust_m_s - mean_m_s) * self._gusts.at(time_s) / _Waves.peak)
        growth: float = (max(height_m, _MAST_M) / _MAST_M) ** self._shear
        from_deg = self._from_deg if weather.wind_from_deg is None else weather.wind_from_deg
        towards_rad = math.radians(270 - from_deg) + _VEER_RAD * self._veer.at(time_s)
        return cmath.rect(speed_m_s * growth * math.exp(self._error * self._drift.at(time_s)), towards_rad)

    def observed(self, time_s: float) -> Weather:
        """Return what a mast at the docks reports: the mean and the peak of the last ten minutes."""
        winds = [self.wind_m_s(time_s - ago_s, _MAST_M) for ago_s in range(0, _AVERAGED_S, _SAMPLED_S)]
        mean = sum(winds) / len(winds)
        measured = {
            "wind_m_s": round(abs(mean), 1),
            "gust_m_s": round(max(map(abs, winds)), 1),
            "wind_from_deg": round(270 - math.degrees(cmath.phase(mean))) % 360,
        }
        return self.forecast_at(time_s).model_copy(update=measured)
