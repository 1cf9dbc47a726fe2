"""Moving a survey in time. The world keeps the survey's own dates, while a live fleet runs now."""

from datetime import UTC, date, datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from cgrdqn.model.survey import Survey
from cgrdqn.model.zones import DailyPeriod, Zone
from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.flying.flights import FlownSortie
from cgrdqn.protocol.flying.sorties import Sortie

_Flight = TypeVar("_Flight", Sortie, FlownSortie)
_A_MONDAY = date(2024, 1, 1)
_MAX_DAYS = 366


def moved_spec(spec: FleetSpec, moment: datetime, to: datetime) -> FleetSpec:
    """Return the spec with the rest of its survey moved, to the minute, so that `moment` falls at `to`."""
    assert spec.survey
    assert spec.survey.timezone
    zone = spec.survey.timezone
    by = timedelta(minutes=round((to.timestamp() - moment.timestamp()) / 60))
    # The local clock may change between the two.
    on_clock = _wall(moment.timestamp() + by.total_seconds(), zone) - _wall(moment.timestamp(), zone)
    hours = round(on_clock / timedelta(hours=1)) % 24
    sites = (
        site.model_copy(update={"hourly_vph": day[-hours:] + day[:-hours]})
        if (day := site.hourly_vph)
        else site
        for site in spec.sites
    )
    changes = {
        "survey": _moved_survey(spec.survey, zone, moment, on_clock),
        "sites": tuple(sites),
        "zones": tuple(_moved_zone(each, by) for each in spec.zones),
    }
    return spec.model_copy(update=changes)


def moved_flight(flight: _Flight, by: timedelta) -> _Flight:
    """Return a sortie, planned or flown, at a later time and with the same id."""

    def at(time: datetime) -> datetime:
        return time.astimezone(UTC) + by

    visits = [v.model_copy(update={"arrive": at(v.arrive), "leave": at(v.leave)}) for v in flight.visits]
    return flight.model_copy(update={"launch": at(flight.launch), "land": at(flight.land), "visits": visits})


def _moved_survey(survey: Survey, zone: ZoneInfo, moment: datetime, on_clock: timedelta) -> Survey:
    spans = survey.spans(zone)
    to_come = [since_s for since_s, until_s in spans if until_s > moment.timestamp()] or [spans[-1][0]]
    first, last = ((_wall(since_s, zone) + on_clock).date() for since_s in (to_come[0], to_come[-1]))
    changes = {
        "start": first,
        "days": min((last - first).days + 1, _MAX_DAYS),
        "weekends": True,
        "windows": tuple(_moved_window(window, on_clock) for window in survey.windows),
    }
    return survey.model_copy(update=changes)


def _moved_window(window: str, by: timedelta) -> str:
    day = Survey(start=_A_MONDAY, windows=(window,))
    since, until = (f"{datetime.fromtimestamp(end_s, UTC) + by:%H:%M}" for end_s in day.spans(UTC)[0])
    return window if since == until else f"{since}-{until}"


def _moved_zone(zone: Zone, by: timedelta) -> Zone:
    def moved(period: DailyPeriod) -> DailyPeriod:
        since, until = (datetime.combine(_A_MONDAY, at) + by for at in (period.since, period.until))
        days = tuple((day + since.weekday()) % 7 for day in period.days)
        return DailyPeriod(days=days, since=since.timetz(), until=until.timetz())

    since, until = (_later(end, by) if end else None for end in (zone.since, zone.until))
    return zone.model_copy(update={"since": since, "until": until, "daily": tuple(map(moved, zone.daily))})


def _later(time: datetime, by: timedelta) -> datetime:
    try:
        return time + by
    except OverflowError:  # Files write the year 9999 for no end.
        return time


def _wall(time_s: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(time_s, zone).replace(tzinfo=None)
