"""The weather that the traffic centre reports for a docked fleet."""

import math

from cgrdqn.model.settings import Weather
from cgrdqn.world.docks.airfield import Airfield

_READ_EVERY_S = 600
_WIND = {"wind_m_s", "gust_m_s", "wind_from_deg"}


class Mast:
    """A mast at the docks. It is read every ten minutes, and when the scenario's wind changes."""

    def __init__(self, airfield: Airfield) -> None:
        self._airfield, self._due_s = airfield, -math.inf
        self._forecast: dict[str, float] = {}
        self._reading: dict[str, float | None] = {}

    def report(self, weather: Weather) -> Weather:
        """Return the weather with the wind as read. The sun is rounded, as a change sets off a repair."""
        air, now_s = self._airfield.air, self._airfield.now_s
        forecast = air.forecast_at(now_s).model_dump(include=_WIND)
        if now_s >= self._due_s or forecast != self._forecast:
            self._forecast, self._reading = forecast, air.observed(now_s).model_dump(include=_WIND)
            self._due_s = now_s + _READ_EVERY_S
        sun_deg = weather.sun_elevation_deg and round(weather.sun_elevation_deg, 0)
        return weather.model_copy(update=self._reading | {"sun_elevation_deg": sun_deg})
