"""Observed weather in a world: when an episode starts, and the light and air from then on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.zones import zone_at
from cgrdqn.inputs.weather.options import FOG_VISIBILITY_M, WeatherOptions
from cgrdqn.inputs.weather.reader import read_weather
from cgrdqn.model.arrays import Bools, Floats
from cgrdqn.model.settings import WEATHERS, WIND_FIELDS, Weather, WeatherName
from cgrdqn.model.weather import with_sun
from cgrdqn.protocol.fleets import WEATHER_STALE_S
from cgrdqn.world.data_files import WeatherFile

_START_EVERY_S = 600
_NIGHT_BELOW_DEG, _DAY_ABOVE_DEG = -12, 10
"""The sun's elevations beyond which the model's confidence is wholly the night's, or wholly the day's."""
_LIGHTS: tuple[WeatherName, ...] = ("day", "dusk", "night")


@dataclass(frozen=True)
class WeatherRecord:
    """A weather file's observations after their shift, and the moments at which an episode may start."""

    time_s: Floats
    air: list[Weather]
    """With no sun. An observation that lacks wind has the last one's, unless that is stale."""
    is_foggy: Bools
    is_wet: Bools
    starts_s: Floats
    """Every ten minutes, but not in a gap between observations."""


class WeatherReplay:
    """The observed weather over one place. Each observation holds until the next."""

    def __init__(self, source: WeatherFile, lat: float, lon: float) -> None:
        self._source, self._place = source, (lat, lon)
        self.record = _record(source, source.version)
        self.zone: ZoneInfo = source.timezone or zone_at(lat, lon)

    def weather_at(self, time: datetime) -> Weather:
        record = self.record
        latest = int(np.searchsorted(record.time_s, time.timestamp(), "right")) - 1
        return with_sun(record.air[max(0, latest)], *self._place, time.astimezone(UTC))

    def name_at(self, time: datetime) -> WeatherName:
        """Return the weather's name: fog if there is any, else rain, else day, dusk or night."""
        weather = self.weather_at(time)
        assert weather.sun_elevation_deg is not None
        if weather.visibility_m < FOG_VISIBILITY_M:
            return "fog"
        if weather.precipitation_mm_h:
            return "rain"
        if weather.sun_elevation_deg >= _DAY_ABOVE_DEG:
            return "day"
        return "dusk" if weather.sun_elevation_deg > _NIGHT_BELOW_DEG else "night"

    def draw_start(self, names: tuple[WeatherName, ...], rng: np.random.Generator) -> datetime | None:
        """Return a start drawn uniformly from the moments with one of these weathers, or None."""
        record = self.record
        latest = np.searchsorted(record.time_s, record.starts_s, "right") - 1
        fog, wet = record.is_foggy[latest], record.is_wet[latest]
        wants_light = any(name in _LIGHTS for name in names)
        likely = np.where(fog, "fog" in names, np.where(wet, "rain" in names, wants_light))
        starts = (_moment(start_s) for start_s in rng.permutation(record.starts_s[likely]))
        return next((start for start in starts if self.name_at(start) in names), None)

    def start(
        self, given: datetime | None, names: tuple[WeatherName, ...], rng: np.random.Generator
    ) -> datetime | None:
        """Return an episode's start in local time, or None with a warning if such weather was never seen."""
        first_s, last_s = self.record.time_s[[0, -1]]
        if given and not first_s <= given.timestamp() < last_s + WEATHER_STALE_S:
            raise InputError(
                f"conditions.start is {given.isoformat()}, but the weather in {self._source.file} "
                f"runs from {_moment(first_s).isoformat()} to {_moment(last_s).isoformat()}"
            )
        if start := given or self.draw_start(names, rng):
            return start.astimezone(self.zone)
        _warn_once(
            f"{self._source.file.name} has no {' or '.join(names)} in the scenario's period, "
            "so the standard weather of that name stands in."
        )
        return None

    def weathers(self) -> list[WeatherName]:
        """Return the weathers that an episode can start in."""
        return [name for name in WEATHERS if self.draw_start((name,), np.random.default_rng(0))]


@lru_cache(maxsize=4)
def _record(source: WeatherFile, _version: object) -> WeatherRecord:
    observed = read_weather(source.file, WeatherOptions(source.station, source.month, source.date_order))
    shift = timedelta(days=source.shift_days)
    time_s = np.array([(time + shift).timestamp() for time in observed.air])
    since_s = max(time_s[0], source.since.timestamp() if source.since else -np.inf)
    until_s = min(time_s[-1] + _START_EVERY_S, source.until.timestamp() if source.until else np.inf)
    starts_s = np.arange(since_s, until_s, _START_EVERY_S)
    starts_s = starts_s[starts_s - time_s[np.searchsorted(time_s, starts_s, "right") - 1] < WEATHER_STALE_S]
    if not len(starts_s):
        raise InputError(
            f"{source.file}: it has no observation between the scenario's weather.since and weather.until. "
            f"It runs from {_moment(time_s[0]).isoformat()} to {_moment(time_s[-1]).isoformat()}"
        )
    air = list(_with_recent_wind(time_s, [each.weather for each in observed.air.values()]))
    is_foggy = np.array([each.visibility_m < FOG_VISIBILITY_M for each in air])
    return WeatherRecord(
        time_s, air, is_foggy, np.array([each.precipitation_mm_h > 0 for each in air]), starts_s
    )


def _with_recent_wind(times_s: Floats, observed: list[Weather]) -> Iterator[Weather]:
    known, known_s = Weather(), -np.inf
    for time_s, weather in zip(times_s, observed, strict=True):
        if weather.has_wind:
            known, known_s = weather, time_s
        elif time_s - known_s <= WEATHER_STALE_S:
            wind = known.model_dump(include=set(WIND_FIELDS))
            weather = weather.model_copy(update=wind)
        yield weather


def _moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


@lru_cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
