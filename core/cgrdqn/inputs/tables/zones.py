"""Time zones, by place or by name."""

import re
from collections.abc import Iterable
from datetime import UTC, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from tzfpy import get_tz

from cgrdqn.errors import InputError

_LABEL = re.compile(r"(?i)time ?_?zone|zeitzone|\btz\b|\b(times|timestamps)\b")
_OFFSET = re.compile(
    r"(?i)(?<![a-z])(?:utc|gmt|zulu|z(?=\W*$))(?![a-z])"
    r"(?: ?([-+\u2212]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?(?!\d))?"
)


def zone_at(lat: float, lon: float) -> ZoneInfo:
    """Return the time zone at a position. At sea it is the nautical one."""
    try:
        return ZoneInfo(get_tz(lon, lat))
    except (ZoneInfoNotFoundError, ValueError):
        raise InputError(f"no time zone is known at {lat:g},{lon:g}; name it with --timezone") from None


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--timezone: expected a name such as Europe/Berlin; got {name[:60]!r}") from None


def zone_lines(title: Iterable[str]) -> list[str]:
    """Return the lines above a header that speak of its times' zone, as "Time zone: UTC" does."""
    return [line for line in title if _LABEL.search(line) or _is_zone(line.strip("#()[] \t"))]


def _is_zone(text: str) -> bool:
    return _OFFSET.fullmatch(text) is not None or ("/" in text and text.lower() in _zone_keys())


def stated_zone(texts: Iterable[str]) -> ZoneInfo | timezone | None:
    """Return the first zone that a text names, as America/Chicago, UTC or UTC-5."""
    for text in texts:
        for name in re.findall(r"[a-z]+(?:/[a-z][\w+-]*){1,2}", text.lower()):
            if key := _zone_keys().get(name):
                return UTC if name in ("etc/utc", "etc/gmt") else ZoneInfo(key)
        if found := _OFFSET.search(text):
            offset = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
            return timezone(offset if found[1] == "+" else -offset)
    return None


@cache
def _zone_keys() -> dict[str, str]:
    return {key.lower(): key for key in available_timezones()}
