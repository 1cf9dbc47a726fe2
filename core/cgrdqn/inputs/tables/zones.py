"""Time zones, by place or by name."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzfpy import get_tz

from cgrdqn.errors import InputError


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
