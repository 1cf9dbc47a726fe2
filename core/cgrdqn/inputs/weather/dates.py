"""Full times for METAR reports, which give only the day of the month."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from cgrdqn.inputs.weather.metar import Metar

_STAMP_SLACK = timedelta(hours=27)
"""A stamp may be in local time, or be a date alone."""
_CLOCK_SLACK = timedelta(hours=1)
_MONTH_DAYS = 31


def stamped_times(metars: Sequence[Metar]) -> list[datetime | None]:
    """Return each METAR's time, in the month of its stamp or the previous METAR. None if they disagree."""
    near = next(metar.stamp for metar in metars if metar.stamp)
    times = []
    for metar in metars:
        time = metar.stamp
        if when := metar.day_hour_minute:
            time = _nearest(when, metar.stamp or near)
            if time and metar.stamp and abs(time - metar.stamp) > _STAMP_SLACK:
                time = None
        times.append(time)
        near = time or near
    return times


def bare_times(
    metars: Sequence[Metar], month: str | None, now: datetime
) -> tuple[list[datetime | None], str]:
    """Return the times of undated METARs, and the first month. Without `month`, assume the most recent."""
    whens = [metar.day_hour_minute for metar in metars if metar.day_hour_minute]
    months = _months_apart(whens)
    if month:
        first = int(month[:4]) * 12 + int(month[5:]) - 1
    else:
        span, latest = max(zip(months, whens, strict=True))
        last = _month_number(now + _CLOCK_SLACK)
        recent = (
            m for m in range(last, last - 3, -1) if (t := _dated(m, latest)) and t <= now + _CLOCK_SLACK
        )
        first = next(recent, last) - span
    times = [_dated(first + later, when) for later, when in zip(months, whens, strict=True)]
    return times, f"{first // 12}-{first % 12 + 1:02}"


def _months_apart(whens: list[tuple[int, int, int]]) -> list[int]:
    """Return each time's months since the earliest. A long step against the file's order starts a month."""
    steps_days = np.diff(np.array(whens) @ (1, 1 / 24, 1 / 1440))
    shortest_days = (steps_days + _MONTH_DAYS / 2) % _MONTH_DAYS - _MONTH_DAYS / 2
    direction = 1 if np.sign(shortest_days[np.abs(shortest_days) < 5]).sum() >= 0 else -1
    months = direction * np.cumsum([0, *(direction * steps_days < -_MONTH_DAYS / 2)])
    return list(map(int, months - months.min()))


def _nearest(when: tuple[int, int, int], near: datetime) -> datetime | None:
    month = _month_number(near)
    if when[0] == near.day:
        return _dated(month, when)
    times = (time for each in (month - 1, month, month + 1) if (time := _dated(each, when)))
    return min(times, key=lambda time: abs(time - near), default=None)


def _month_number(time: datetime) -> int:
    return time.year * 12 + time.month - 1


def _dated(month_number: int, when: tuple[int, int, int]) -> datetime | None:
    try:
        return datetime(month_number // 12, month_number % 12 + 1, *when, tzinfo=UTC)
    except ValueError:
        return None
