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
    if weather.wind_m_s is None and weather.gust_m_s is None:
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


def flight_power_w(airframe: Airframe, airspeed_m_s: float, climb_m_s: float = 0) -> float:
    """Return the power of flight, by Zeng, Xu and Zhang's rotary-wing model with a term for climbing."""
    slowness = airspeed_m_s**2 / (2 * 7.0**2)
    induced = math.sqrt(math.sqrt(1 + slowness**2) - slowness)
    return airframe.hover_power_w * (0.7 + 0.3 * induced + 7e-5 * airspeed_m_s**3 + 0.06 * max(0, climb_m_s))
