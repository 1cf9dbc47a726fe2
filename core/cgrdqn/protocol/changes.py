"""The changes that an override can make. Where two have a subject in common, the later decides it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cgrdqn.model import settings
from cgrdqn.model.settings import OMITTED_IF_NONE
from cgrdqn.protocol.reports import DroneId

_LIMIT_WORDS = {
    "max_active": "drone limit {:g}",
    "max_power_w": "power cap {:g} W",
    "min_accuracy": "accuracy threshold {:g} %",
    "battery_reserve_pct": "battery reserve {:g} %",
}
_WEATHER_WORDS = {
    "visibility_m": "visibility {:g} m",
    "precipitation_mm_h": "rain {:g} mm/h",
    "sun_elevation_deg": "sun at {:g}°",
    "wind_m_s": "wind {:g} m/s",
    "gust_m_s": "gusts {:g} m/s",
    "wind_from_deg": "wind from {:g}°",
    "temperature_c": "{:g} °C",
}


class ForceDrone(settings.Frozen):
    kind: Literal["drone"]
    drone: DroneId
    level: settings.Level
    """0 holds it off."""

    @property
    def subjects(self) -> set[str]:
        return {f"drone {self.drone}"}

    def __str__(self) -> str:
        return f"drone {self.drone} " + (f"on at level {self.level}" if self.level else "off")


class Release(settings.Frozen):
    """Confirms that a lost drone is not sensing, which frees its place under K. The drone is held off."""

    kind: Literal["release"]
    drone: DroneId

    @property
    def subjects(self) -> set[str]:
        return {f"drone {self.drone}"}

    def __str__(self) -> str:
        return f"drone {self.drone} released"


class SetPriority(settings.Frozen):
    kind: Literal["priority"]
    site: settings.Name
    priority: settings.Amount
    """Replaces the site's own priority, whose default is 1."""

    @property
    def subjects(self) -> set[str]:
        return {f"site {self.site}"}

    def __str__(self) -> str:
        return f"site {self.site} at priority {self.priority:g}"


class Pause(settings.Frozen):
    """Switches every drone off, even one that is forced on."""

    kind: Literal["pause"]

    @property
    def subjects(self) -> set[str]:
        return set()

    def __str__(self) -> str:
        return "fleet paused"


class SetLimits(settings.Frozen):
    """Changes the fleet's limits. A limit that is left out stays as it is."""

    kind: Literal["limits"]
    max_active: settings.DroneCount | None = None
    max_power_w: settings.Amount | None = None
    min_accuracy: settings.Share | None = None
    battery_reserve_pct: settings.Percent | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changed:
            raise ValueError("give max_active, max_power_w, min_accuracy or battery_reserve_pct")
        return self

    @property
    def changed(self) -> dict[str, float]:
        return self.model_dump(exclude={"kind"}, exclude_none=True)

    @property
    def subjects(self) -> set[str]:
        return set(self.changed)

    def __str__(self) -> str:
        shown = {name: 100 * each if name == "min_accuracy" else each for name, each in self.changed.items()}
        return ", ".join(_LIMIT_WORDS[name].format(value) for name, value in shown.items())


class WeatherChange(settings.Frozen):
    """Some of the fields of `Weather`."""

    visibility_m: Annotated[settings.Visibility | None, OMITTED_IF_NONE] = None
    precipitation_mm_h: Annotated[settings.Precipitation | None, OMITTED_IF_NONE] = None
    sun_elevation_deg: Annotated[settings.Elevation | None, OMITTED_IF_NONE] = None
    wind_m_s: Annotated[settings.WindSpeed | None, OMITTED_IF_NONE] = None
    gust_m_s: Annotated[settings.WindSpeed | None, OMITTED_IF_NONE] = None
    wind_from_deg: Annotated[settings.Bearing | None, OMITTED_IF_NONE] = None
    temperature_c: Annotated[settings.Celsius | None, OMITTED_IF_NONE] = None


class SetWeather(settings.Frozen):
    """Changes the weather. What is left out stays as it is reported."""

    kind: Literal["weather"]
    weather: WeatherChange

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changed:
            raise ValueError("give a visibility, rain, wind, gusts or a temperature")
        return self

    @property
    def changed(self) -> dict[str, float]:
        return self.weather.model_dump()

    @property
    def subjects(self) -> set[str]:
        return set(self.changed)

    def __str__(self) -> str:
        return ", ".join(_WEATHER_WORDS[name].format(value) for name, value in self.changed.items())


Change = Annotated[
    ForceDrone | Release | SetPriority | Pause | SetLimits | SetWeather, Field(discriminator="kind")
]
