"""A report's period, in whole quarter-hours of local time, and the limits on its size."""

import math
from datetime import UTC, datetime, timezone, tzinfo

from cgrdqn.errors import InputError
from cgrdqn.protocol.counts import BIN_S

MAX_SITES, MAX_SITE_DAYS = 200, 100
_SLACK_DAYS = 1.5 / 24
"""A day of 25 hours, widened to whole quarter-hours, is still a day."""


def local(time: datetime, zone: tzinfo) -> datetime:
    """Return the time with the zone's UTC offset then, so that it compares rightly over a clock change."""
    there = time.astimezone(zone)
    offset = there.utcoffset()
    assert offset is not None
    return there.replace(tzinfo=timezone(offset), fold=0)


def whole_quarters(since: datetime, until: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return the period, widened to whole quarter-hours."""
    if since.timestamp() >= until.timestamp():
        raise InputError("the period is empty: since must be before until")
    first, last = math.floor(since.timestamp() / BIN_S), math.ceil(until.timestamp() / BIN_S)
    return (
        local(datetime.fromtimestamp(first * BIN_S, UTC), zone),
        local(datetime.fromtimestamp(last * BIN_S, UTC), zone),
    )


def check_size(sites: int, since: datetime, until: datetime) -> None:
    if sites > MAX_SITES:
        raise InputError(f"{sites:,} sites are over the limit of {MAX_SITES} in one report; name fewer")
    days = (until.timestamp() - since.timestamp()) / 86_400
    if sites * (days - _SLACK_DAYS) > MAX_SITE_DAYS:
        raise InputError(
            f"sites times days is {sites:,} x {days:,.1f}, over the limit of {MAX_SITE_DAYS}; "
            "name fewer sites or a shorter period"
        )
