"""Dates and clock times in their many spellings, as seconds. NaN stands for absent or unreadable."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from math import nan

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.count_options import DateOrder
from cgrdqn.inputs.table import distinct, quoted
from cgrdqn.model.arrays import Floats

HOUR_S = 3600
DAY_S = 24 * HOUR_S
ZONED = r".*:\d\d(?:\.\d+)? ?(?:z|utc|gmt|\+\d\d(?::?\d\d)?)|.*:\d\d:\d\d(?:\.\d+)? ?-\d\d(?::?\d\d)?"

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_CLOCK = r"(\d\d?)(?:[:.h]?([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?|\.0|h)? ?(?:([ap])\.?m?\.?)?"
_CLOCK_OR_SPAN = re.compile(rf"{_CLOCK}(?: ?(?:-|\u2013|to) ?{_CLOCK})? ?(?:z|utc|gmt|\+\d\d(?::?\d\d)?)?")
_CLOCK_START = re.compile(r"(?:^|[ ,_]+|(?<=\d)t)(?=\d\d?(?::\d\d| ?[ap]\.?m))")
_DAY_NOISE = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|[-/., ]"
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_ORDERED_FORMATS = {
    DateOrder.DAY_FIRST: ("%d %m %Y", "%d %m %y"),
    DateOrder.MONTH_FIRST: ("%m %d %Y", "%m %d %y"),
}


def parse_moments(cells: pd.Series, order: DateOrder | None) -> tuple[Floats, Floats]:
    """Each cell's midnight in seconds since 1970, and its seconds since midnight. Either may be absent."""
    codes, values = distinct(cells)
    if values.str.fullmatch(r"\d{3,4}").any():  # Then 15 is 00:15, as 115 is 01:15.
        values = values.mask(values.str.fullmatch(r"\d{1,3}"), values.str.zfill(4))
    days, clocks = zip(*map(_split, values), strict=True)
    day_codes, day_texts = distinct(np.array(days, dtype=object))
    day_codes = day_codes[codes]
    readings = {each: _parse_days(day_texts, each)[day_codes] for each in ([order] if order else DateOrder)}
    day_s = readings[order or _evident_order(cells, *readings.values())]
    clock_s = np.array([parse_clock(clock) for clock in clocks])
    garbled = np.isnan(clock_s) & (np.array(clocks, dtype=object) != "")
    return np.where(garbled[codes], nan, day_s), clock_s[codes]


def has_dates(values: list[str]) -> bool:
    days = pd.Series([day for value in values if re.search(r"\d", day := _split(value)[0])], dtype=object)
    return len(days) > 0 and any(np.isfinite(_parse_days(days, order)).any() for order in DateOrder)


@lru_cache(maxsize=4096)
def parse_clock(text: str) -> float:
    """Seconds since midnight for 7, 0730, 7:30 pm and the like. A span such as 7-8 am gives its start."""
    if not (found := _CLOCK_OR_SPAN.fullmatch(text.lower())):
        return nan
    start_s = _seconds(*found.groups()[:4])
    if found[8] and not found[4]:  # In "11-12 pm" only the end is after noon.
        end_s = _seconds(*found.groups()[4:])
        return (end_s - (end_s - start_s) % (DAY_S / 2)) % DAY_S
    return start_s if start_s <= DAY_S else nan


def to_datetime(time_s: float) -> datetime:
    return _EPOCH + timedelta(seconds=int(time_s))


def _seconds(hour: str, minute: str | None, second: str | None, half: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours * HOUR_S + int(minute or 0) * 60 + int(second or 0)


def _split(text: str) -> tuple[str, str]:
    """The date and the clock time in a cell, as text."""
    text = " ".join(text.lower().split())
    if found := _CLOCK_START.search(text):
        return text[: found.start()], text[found.end() :]
    if found := re.fullmatch(r"(\d{4})(\d\d)(\d\d)[t ]?(\d\d(?:\d\d)?)?(?:00)?", text):
        return "-".join(found.groups()[:3]), found[4] or ""
    if re.fullmatch(r"[3-6]\d{4}(?:[.,]\d+)?", text):  # A spreadsheet's day number; its fraction is rounded.
        moment = _SPREADSHEET_EPOCH + timedelta(minutes=round(float(text.replace(",", ".")) * 1440))
        return f"{moment:%Y-%m-%d}", f"{moment:%H:%M}"
    return ("", text) if _CLOCK_OR_SPAN.fullmatch(text) else (text, "")


def _parse_days(texts: pd.Series, order: DateOrder) -> Floats:
    texts = texts.mask(texts.str.fullmatch(r"\d\d-\d\d-\d\d"), "")  # The year could be at either end.
    words = texts.str.replace(f"(?:{_DAY_NOISE})+", " ", regex=True).str.strip()
    day_s = np.full(len(words), nan)
    for form in (*_PLAIN_FORMATS, *_ORDERED_FORMATS[order]):
        if (unread := np.isnan(day_s)).any():
            days = pd.to_datetime(words[unread], format=form, errors="coerce")
            plausible = days.where(days.dt.year.between(1920, 2199) & (days == days.dt.normalize()))
            day_s[unread] = (plausible - _EPOCH).dt.total_seconds()
    return day_s


def _evident_order(cells: pd.Series, day_first_s: Floats, month_first_s: Floats) -> DateOrder:
    only_day = np.isfinite(day_first_s) & np.isnan(month_first_s)
    only_month = np.isfinite(month_first_s) & np.isnan(day_first_s)
    either = np.abs(day_first_s - month_first_s) > 0

    def example(place: np.intp) -> str:
        return f"{quoted(cells.iloc[int(place)])} in row {cells.index[int(place)]}"

    if only_day.any() and only_month.any():
        problem = f"{example(only_day.argmax())} is day first, {example(only_month.argmax())} month first"
    elif either.any() and not (only_day | only_month).any():
        problem = f"{example(either.argmax())} may be day first or month first"
    else:
        return DateOrder.MONTH_FIRST if only_month.any() else DateOrder.DAY_FIRST
    raise InputError(
        f"column {quoted(str(cells.name))}: {problem}; "
        "give --date-order day-first or --date-order month-first"
    )
