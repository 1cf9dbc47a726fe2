"""A fleet's wind and temperature. Weather that gives neither leaves them as they were last known."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Self

from cgrdqn.model.settings import Weather
from cgrdqn.protocol.fleets import WeatherReport

_WIND_FIELDS = ("wind_m_s", "gust_m_s", "wind_from_deg")
AIR_FIELDS = (*_WIND_FIELDS, "temperature_c")


def gives_wind(weather: Weather) -> bool:
    return weather.wind_m_s is not None or weather.gust_m_s is not None


class Air(NamedTuple):
    fields: dict[str, float | None]
    """As `Weather` names them."""
    wind_observed_at: datetime | None
    """None if the wind is unknown, or is an override's."""

    @classmethod
    def of(cls, winds: Sequence[Weather | None], temperatures: Sequence[Weather | None]) -> Self:
        """Return the last wind given in one list, and the last temperature in the other."""
        wind = next((each for each in reversed(winds) if each and gives_wind(each)), Weather())
        given = (each.temperature_c for each in reversed(temperatures) if each)
        temperature_c = next((each for each in given if each is not None), None)
        fields = {name: getattr(wind, name) for name in _WIND_FIELDS} | {"temperature_c": temperature_c}
        return cls(fields, wind.observed_at if isinstance(wind, WeatherReport) else None)
