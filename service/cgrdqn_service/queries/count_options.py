"""The query parameters of counts, diagrams and reports."""

import datetime as dt
import re
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.model.settings import Frozen, Name
from cgrdqn.protocol.counting.count_report import Form, HalfDay, Side, TableName

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _is_time(text: str) -> str:
    try:
        if _DAY.match(text) and 1971 <= dt.datetime.fromisoformat(text).year < 2200:
            return text
    except ValueError:
        pass
    raise ValueError("expected a day or a time such as 2026-03-02T07:00, from 1971 to 2199")


def _is_day(text: str) -> str:
    if not _DAY.fullmatch(text):
        raise ValueError("expected a day such as 2026-03-02")
    return _is_time(text)


_Time = Annotated[str, Field(max_length=40), AfterValidator(_is_time)]


class CountPeriod(Frozen):
    since: _Time | None = None
    """A day or a time, in the fleet's zone unless it has an offset. Default: from the first quarter-hour
    that was watched in the 24 hours before `until`."""
    until: _Time | None = None
    """Likewise. A day is included. Default: now."""
    date: Annotated[str, AfterValidator(_is_day)] | None = None
    """Instead, one local day."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if self.date and (self.since or self.until):
            raise ValueError("give date, or since and until, but not both")
        return self

    def ends(self, zone: ZoneInfo, now: dt.datetime) -> tuple[dt.datetime | None, dt.datetime]:
        """Return the period's ends in UTC. One that runs into the future stops now."""
        first, last = self.since or self.date, self.until or self.date
        since = _in_utc(first, zone) if first else None
        until = _in_utc(last, zone, days_on=1 if _DAY.fullmatch(last) else 0) if last else now
        return since, until if since and since >= now else min(until, now)


def _in_utc(text: str, zone: ZoneInfo, days_on: int = 0) -> dt.datetime:
    time = dt.datetime.fromisoformat(text) + dt.timedelta(days=days_on)
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(dt.UTC)


class SitesQuery(CountPeriod):
    site: tuple[Name, ...] = ()
    """Repeatable. Default: every site, including those that were counted and have been removed."""


class CountsQuery(SitesQuery):
    format: Literal["json", "csv"] = "json"


class DiagramQuery(CountPeriod):
    peak: HalfDay | None = None
    """Draw the period's busiest such peak hour. Default: all that was seen."""
    drives_on: Side | None = None
    """Default: as in the site's country."""


class ReportQuery(SitesQuery):
    format: Form = "json"
    table: TableName | None = None
    """For CSV. Default: `comparison` if a count file is sent, or else `quarters`."""
    with_estimates: bool = False
    """Put estimates in UTDF or SUMO's counts, which cannot mark them."""
    alias: tuple[str, ...] = ()
    """SITE=ID, repeatable: the site's id in the count file that is sent, and its INTID in UTDF."""
    drives_on: Side | None = None
    """For the diagrams. Default: as in each site's country."""


class ReportWithFileQuery(ReportQuery):
    date_order: DateOrder | None = None
    """How to read a date like 01/02/2024 in the count file."""
    sheet: Name | None = None
    """The count file's sheet, if several could be meant."""
    encoding: Name = "utf-8"
    """The count file's text encoding."""
