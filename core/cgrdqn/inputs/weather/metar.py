"""Decodes a METAR's visibility, weather, wind and temperature, partly with the metar package's patterns.

That package's own parser is not used: it reads a missing visibility (////) as 10 km, and 0400 as a wind.
"""

import re
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import lru_cache
from math import nan
from typing import Any

from metar.Datatypes import distance
from metar.Metar import VISIBILITY_RE, WEATHER_RE  # type: ignore[attr-defined]

from cgrdqn.inputs.weather.options import FOG_VISIBILITY_M
from cgrdqn.model.settings import Weather

HEADING = re.compile(r"\b([A-Z][A-Z0-9]{2,3}) (?:COR )?([0-3]\d)([0-2]\d)([0-5]\d)Z\b")
"""The station, then the day, hour and minute in UTC."""
MAX_VISIBILITY_M = 200_000
_CLEAR_M = 10_000
M_S_PER_UNIT = {"KT": 1852 / 3600, "MPS": 1.0, "KMH": 1 / 3.6, "MPH": 0.44704}
_MAX_WIND_M_S = 120
_FORECAST_OR_REMARK = re.compile(r" (?:TEMPO|BECMG|NOSIG|INTER|FCST|PROB\d\d|FM\d{4,6}|RMKS?)(?= )")
# Weather that follows the temperature or the pressure is past or forecast.
_AFTER_WEATHER = re.compile(r" (?:[AQ]\d{4}|M?\d\d/(?:M?\d\d|//)?)(?= )")
_TEMPERATURE = re.compile(r" ([M-]?\d\d)/(?:[M-]?\d\d|//|XX|MM?)?(?= )")
_WIND = re.compile(
    r" E?(?:(\d{3})|VRB|///)(?:P?(\d{2,3})|//)(?:G(?:P?(\d{2,3})|//))? ?(KT|MPS|KMH|KPH)S?(?= )"
)
# Assumed rates for light, moderate and heavy. Moderate rain is the model's "rain".
_RATE_MM_H = {"-": 1.0, "": 5.0, "+": 15.0}
_FINE = {"DZ", "SG", "IC"}
_FINE_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class Air:
    visibility_m: float
    precipitation_mm_h: float
    fog: bool
    rain: bool
    """Rain or drizzle. Snow and hail show in the precipitation alone."""
    wind_m_s: float | None = None
    """The mean at the station's 10 m. It and the fields below are None where unknown."""
    gust_m_s: float | None = None
    wind_from_deg: float | None = None
    """Clockwise from true north, which is 360. None too in a calm or a variable wind."""
    temperature_c: float | None = None

    @property
    def weather(self) -> Weather:
        return Weather(
            **{name: value for name, value in asdict(self).items() if name in Weather.model_fields}
        )


@dataclass(frozen=True, slots=True)
class Metar:
    """One row or line of a file, before its date is settled."""

    row: int
    station: str
    stamp: datetime | None
    """The time written beside the report."""
    day_hour_minute: tuple[int, int, int] | None
    """The time written in it."""
    air: Air | None
    """None without a visibility."""


def day_hour_minute(heading: re.Match[str]) -> tuple[int, int, int]:
    return int(heading[2]), int(heading[3]), int(heading[4])


def air_in(body: str) -> Air | None:
    """Decode the groups after a METAR's heading. Return None if they give no visibility."""
    groups = _AFTER_WEATHER.split(_observed(body), maxsplit=1)[0].split()
    for place in range(len(groups)):
        if found := VISIBILITY_RE.match(" ".join(groups[place : place + 2]) + " "):
            if found["dist"] == "////":
                continue
            air = air_of(_metres(found), " ".join(filter(_is_weather, groups[place + 1 :])))
            return air and replace(air, **measures_in(body))
    return None


def measures_in(body: str) -> dict[str, Any]:
    """Return the wind and the temperature in the groups after a METAR's heading, as `measures` does."""
    observed, wind_m_s, gust_m_s, from_deg = _observed(body), nan, nan, nan
    if wind := _WIND.search(observed):
        unit_m_s = M_S_PER_UNIT[wind[4].replace("KPH", "KMH")]
        from_deg, speed, gust = (float(number or nan) for number in wind.groups()[:3])
        wind_m_s, gust_m_s = speed * unit_m_s, gust * unit_m_s
    found = _TEMPERATURE.search(observed)
    return measures(wind_m_s, gust_m_s, from_deg, int(found[1].replace("M", "-")) if found else nan)


def measures(wind_m_s: float, gust_m_s: float, from_deg: float, temperature_c: float) -> dict[str, Any]:
    """Return the values by their names in `Air`, without those that are NaN or stand for "missing"."""
    values = {
        "wind_m_s": (wind_m_s, 0 <= wind_m_s <= _MAX_WIND_M_S),
        "gust_m_s": (gust_m_s, 0 < gust_m_s <= _MAX_WIND_M_S),
        "wind_from_deg": (from_deg, 0 < from_deg <= 360 and wind_m_s != 0),
        "temperature_c": (temperature_c, -90 <= temperature_c <= 60),
    }
    return {name: round(float(value), 2) for name, (value, is_known) in values.items() if is_known}


def _observed(body: str) -> str:
    """Return the groups before any forecast or remark, with a space at each end."""
    spaced = re.sub(r"(?<=TS)(?=[-+][A-Z])", " ", body)  # VCTS+RA lacks a space.
    return f"{_FORECAST_OR_REMARK.split(f' {spaced} ', maxsplit=1)[0]} "


@lru_cache(maxsize=4096)
def air_of(visibility_m: float, codes: str) -> Air | None:
    """Return the air for a visibility and present-weather groups, such as "-RA BR"."""
    if not 0 <= visibility_m <= MAX_VISIBILITY_M:
        return None
    rate_mm_h, fog, rain, other_cause = 0.0, False, False, False
    for code in filter(_is_weather, codes.split()):
        group = WEATHER_RE.match(code + " ")
        # VC is nearby, not here. But in +VCTSRA it covers only the thunder: the rain falls here.
        if "VC" in group["int"] and "TS" not in (group["desc"] or ""):
            continue
        falling = set(re.findall("[A-Z]{2}", group["prec"]))
        other_cause |= bool(falling) or group["obsc"] not in (None, "FG")
        fog |= group["obsc"] == "FG" and group["desc"] in (None, "FZ")  # Not shallow fog, nor patches.
        if falling and group["desc"] not in ("BL", "DR"):
            share = _FINE_SHARE if falling <= _FINE else 1
            intensity = group["int"].replace("VC", "")[:1] or group["int2"] or ""
            rate_mm_h = max(rate_mm_h, share * _RATE_MM_H[intensity])
            rain |= not falling.isdisjoint(("RA", "DZ"))
    fog |= visibility_m < FOG_VISIBILITY_M and not other_cause
    return Air(float(round(visibility_m)), rate_mm_h, fog, rain)


def _is_weather(group: str) -> bool:
    return WEATHER_RE.fullmatch(group + " ") is not None


def _metres(found: re.Match[str]) -> float:
    if found["vis"] == "CAVOK" or found["dist"] == "9999":
        return _CLEAR_M
    unit = found["units"] if found["units"] in ("SM", "KM") else "M"
    try:
        return distance(found["dist"] or found["distu"], unit).value("M")  # type: ignore[arg-type]
    except (ValueError, ZeroDivisionError):
        return -1
