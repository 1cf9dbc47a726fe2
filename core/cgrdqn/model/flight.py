"""Flight in wind: how hard it blows aloft, whether a drone may fly, and its speed and power."""

import math
from typing import Literal, NamedTuple

from cgrdqn.model.energy import Airframe
from cgrdqn.model.settings import Weather

Grounding = Literal["wind", "rain", "temperature"]
_ANEMOMETER_M = 10
_SHEAR = 0.25
"""The exponent of the wind's power law. It gives 1.78 at 100 m."""
_LEAST_GUST_FACTOR = 1.25
"""Stations report only gusts well above the mean, so a wind with none is assumed to have these."""


class Wind(NamedTuple):
    mean_m_s: float
    gust_m_s: float
    from_deg: float | None
    """None if it varies or is unknown."""


CALM = Wind(0, 0, None)


def wind_at(weather: Weather, height_m: float) -> Wind | None:
    """Return the wind at a height, or None if the weather gives none."""
    if not weather.has_wind:
        return None
    growth = (height_m / _ANEMOMETER_M) ** _SHEAR
    gust_m_s = max(weather.gust_m_s or 0, _LEAST_GUST_FACTOR * (weather.wind_m_s or 0))
    mean_m_s = gust_m_s / _LEAST_GUST_FACTOR if weather.wind_m_s is None else weather.wind_m_s
    return Wind(growth * mean_m_s, growth * gust_m_s, weather.wind_from_deg)


def grounding(airframe: Airframe, weather: Weather, height_m: float) -> Grounding | None:
    """Return what rules out flying in this weather, if anything that is known does."""
    aloft, landing = wind_at(weather, height_m) or CALM, wind_at(weather, _ANEMOMETER_M) or CALM
    if aloft.gust_m_s > airframe.max_wind_m_s or landing.gust_m_s > airframe.max_landing_wind_m_s:
        return "wind"
    if airframe.max_rain_mm_h is not None and weather.precipitation_mm_h > airframe.max_rain_mm_h:
        return "rain"
    coldest, hottest = airframe.temperature_c
    if weather.temperature_c is not None and not coldest <= weather.temperature_c <= hottest:
        return "temperature"
    return None


def ground_speed_m_s(airspeed_m_s: float, wind: Wind, track_deg: float) -> float:
    """Return the speed along a track, by the wind triangle. A wind of no known direction is a headwind."""
    off_nose = 0 if wind.from_deg is None else math.radians(wind.from_deg - track_deg)
    across, against = wind.mean_m_s * math.sin(off_nose), wind.mean_m_s * math.cos(off_nose)
    return max(0, math.sqrt(airspeed_m_s**2 - across**2) - against) if abs(across) < airspeed_m_s else 0


class Rotor(NamedTuple):
    """Zeng, Xu and Zhang's rotary-wing power model, with a term for climbing, relative to the hover."""

    induced_share: float
    """Of the hover power. It falls with airspeed, and the rest does not."""
    induced_m_s: float
    drag_per_m3_s3: float
    climb_per_m_s: float

    def power_ratio(self, airspeed_m_s: float, climb_m_s: float) -> float:
        speed = airspeed_m_s**2 / (2 * self.induced_m_s**2)
        induced = math.sqrt(math.hypot(1, speed) - speed)
        drag = self.drag_per_m3_s3 * airspeed_m_s**3
        return 1 + self.induced_share * (induced - 1) + drag + self.climb_per_m_s * max(0, climb_m_s)


ROTOR = Rotor(0.28, 10.2, 3.3e-5, 0.067)
"""Fitted to flights of a DJI Matrice 100 by benchmarks/sorties/power_model.py."""


def flight_power_w(airframe: Airframe, airspeed_m_s: float, climb_m_s: float = 0) -> float:
    return airframe.hover_power_w * ROTOR.power_ratio(airspeed_m_s, climb_m_s)
