"""A fleet's wind and temperature. Weather that gives neither leaves them as they were last known."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, Self

from cgrdqn.model.settings import WIND_FIELDS
from cgrdqn.protocol.fleets import WeatherReport


class Air(NamedTuple):
    fields: dict[str, float | None]
    """As `Weather` names them."""
    wind_observed_at: datetime | None
    """None if the wind is unknown, or is an override's."""

    @classmethod
    def of(
        cls, wind: WeatherReport | None, temperature: WeatherReport | None, changed: Mapping[str, float]
    ) -> Self:
        """Return one report's wind and another's temperature, but for the fields that overrides change."""
        fields = {name: getattr(wind, name) if wind else None for name in WIND_FIELDS}
        fields["temperature_c"] = temperature.temperature_c if temperature else None
        is_set = "wind_m_s" in changed or "gust_m_s" in changed
        observed_at = wind.observed_at if wind and not is_set else None
        return cls({name: changed.get(name, value) for name, value in fields.items()}, observed_at)
