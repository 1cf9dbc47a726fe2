"""A report's period, in whole quarter-hours of local time, and the limits on its size."""

import math
from datetime import UTC, datetime, timezone, tzinfo

from cgrdqn.errors import InputError
from cgrdqn.protocol.counting.count_report import Form, TableName
from cgrdqn.protocol.counting.counts import BIN_S

MAX_SITES, MAX_SITE_DAYS, MAX_LISTED_SITE_DAYS = 200, 3_100, 310
MAX_HELD_SITE_DAYS = 100
"""The most that is in memory at once. One site's report always is."""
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


def site_days(sites: int, since: datetime, until: datetime) -> float:
    return sites * ((until.timestamp() - since.timestamp()) / 86_400 - _SLACK_DAYS)


def most_site_days(form: Form, table: TableName | None, is_compared: bool) -> int:
    """Return the limit for a form. It is lower where each movement of each quarter-hour takes a row."""
    is_brief = form in ("html", "utdf") or (form == "csv" and table in ("hours", "peaks", "approaches"))
    return MAX_SITE_DAYS if is_brief and not is_compared else MAX_LISTED_SITE_DAYS


def check_size(sites: int, since: datetime, until: datetime, most: int = MAX_HELD_SITE_DAYS) -> None:
    """Raise InputError if there are too many sites or days, or over `most` of their product."""
    if sites > MAX_SITES:
        raise InputError(f"{sites:,} sites are over the limit of {MAX_SITES} in one report; name fewer")
    days = (until.timestamp() - since.timestamp()) / 86_400
    if site_days(1, since, until) > MAX_HELD_SITE_DAYS:
        raise InputError(
            f"{days:,.1f} days are over the limit of {MAX_HELD_SITE_DAYS}; name a shorter period"
        )
    if site_days(sites, since, until) > most:
        advice = "name fewer sites or a shorter period"
        if most == MAX_LISTED_SITE_DAYS:
            advice += f". With no comparison, the page, UTDF and CSV of hours or peaks take {MAX_SITE_DAYS:,}"
        raise InputError(f"sites times days is {sites:,} x {days:,.1f}, over the limit of {most:,}; {advice}")
