"""Confidence as a continuous function of sun, visibility and precipitation."""

from datetime import datetime

import numpy as np
from astral import Observer, sun

from cgrdqn.model.arrays import Floats
from cgrdqn.model.settings import WEATHERS, Confidence, ConfidenceTable, Weather

_NIGHT_DUSK_DAY_DEG = (-12, -3, 10)
_CLEAR_VISIBILITY_M = 5_000


def as_array(confidence: Confidence) -> Floats:
    return np.array([confidence.rgb, confidence.lidar])


def with_sun(weather: Weather, lat: float, lon: float, time: datetime) -> Weather:
    """Return the weather with its sun elevation filled in, unless it has one."""
    if weather.sun_elevation_deg is not None:
        return weather
    return weather.model_copy(update={"sun_elevation_deg": sun.elevation(Observer(lat, lon), time)})


def confidence_in(weather: Weather, table: ConfidenceTable) -> Floats:
    """Return (2,) the confidence of RGB and LiDAR. The effects of darkness, fog and rain multiply."""
    assert weather.sun_elevation_deg is not None, "with_sun() comes first"
    night, dusk, day, fog, rain = map(as_array, (table.night, table.dusk, table.day, table.fog, table.rain))
    by_modality = zip(night, dusk, day, strict=True)
    light = np.array([np.interp(weather.sun_elevation_deg, _NIGHT_DUSK_DAY_DEG, c) for c in by_modality])
    fogginess = _obscurity(weather) / _obscurity(WEATHERS["fog"])
    raininess = np.sqrt(weather.precipitation_mm_h / WEATHERS["rain"].precipitation_mm_h)
    clear = np.maximum(day, 1e-9)
    confidence: Floats = np.minimum(1, light * (fog / clear) ** fogginess * (rain / clear) ** raininess)
    return confidence


def _obscurity(weather: Weather) -> float:
    return float(np.log(_CLEAR_VISIBILITY_M / np.clip(weather.visibility_m, 1, _CLEAR_VISIBILITY_M)))
