"""Decodes visibility and present weather from a METAR, with the metar package's patterns for its groups.

That package's own parser is not used: it reads a missing visibility (////) as 10 km, and 0400 as a wind.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from metar.Datatypes import distance
from metar.Metar import VISIBILITY_RE, WEATHER_RE  # type: ignore[attr-defined]

from cgrdqn.inputs.weather.options import FOG_VISIBILITY_M

HEADING = re.compile(r"\b([A-Z][A-Z0-9]{2,3}) (?:COR )?([0-3]\d)([0-2]\d)([0-5]\d)Z\b")
"""The station, then the day, hour and minute in UTC."""
MAX_VISIBILITY_M = 200_000
_CLEAR_M = 10_000
# Weather that follows any of these, the pressure and temperature among them, is a forecast or a remark.
_END = re.compile(
    r" (?:TEMPO|BECMG|NOSIG|INTER|FCST|PROB\d\d|FM\d{4,6}|RMKS?|[AQ]\d{4}|M?\d\d/(?:M?\d\d|//)?)(?= )"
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
    observed = _END.split(f" {body} ", maxsplit=1)[0]
    groups = observed.split()
    for place in range(len(groups)):
        if found := VISIBILITY_RE.match(" ".join(groups[place : place + 2]) + " "):
            if found["dist"] == "////":
                continue
            return air_of(_metres(found), " ".join(filter(_is_weather, groups[place + 1 :])))
    return None


@lru_cache(maxsize=4096)
def air_of(visibility_m: float, codes: str) -> Air | None:
    """Return the air for a visibility and present-weather groups, such as "-RA BR"."""
    if not 0 <= visibility_m <= MAX_VISIBILITY_M:
        return None
    rate_mm_h, fog, rain, other_cause = 0.0, False, False, False
    for code in filter(_is_weather, codes.split()):
        group = WEATHER_RE.match(code + " ")
        if "VC" in group["int"]:  # Nearby, not here.
            continue
        falling = set(re.findall("[A-Z]{2}", group["prec"]))
        other_cause |= bool(falling) or group["obsc"] not in (None, "FG")
        fog |= group["obsc"] == "FG" and group["desc"] in (None, "FZ")  # Not shallow fog, nor patches.
        if falling and group["desc"] not in ("BL", "DR"):
            share = _FINE_SHARE if falling <= _FINE else 1
            rate_mm_h = max(rate_mm_h, share * _RATE_MM_H[group["int"][:1] or group["int2"] or ""])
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
