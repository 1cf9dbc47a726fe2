"""Dates and clock times in their many spellings, as seconds. NaN stands for absent or unreadable."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import distinct, quoted
from cgrdqn.inputs.tables.options import DateOrder
from cgrdqn.model.arrays import Floats, Ints

HOUR_S = 3600
DAY_S = 24 * HOUR_S

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WRITTEN_DATE = re.compile(
    r"(?i)(?<!\d)(?:\d{4}[-_/.]\d\d?[-_/.]\d\d?|\d\d?[-_/.]\d\d?[-_/.]\d{4}|\d\d?/\d\d?/\d\d|20\d\d[01]\d[0-3]\d"
    rf"|\d\d?[a-z]{{0,2}}[-. ]+{_MONTH}[-,. ]+\d{{4}}|{_MONTH}\.? \d\d?[a-z]{{0,2}},? \d{{4}})(?!\d)"
)
"""Finds a date within other text."""

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_CLOCK = r"(\d\d?)(?:[:.h]?([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?|\.0|h)? ?(?:([ap])\.?m?\.?)?"
_CLOCK_OR_SPAN = re.compile(rf"{_CLOCK}(?: ?(?:-|\u2013|to) ?{_CLOCK})? ?(?:z|utc|gmt|\+\d\d(?::?\d\d)?)?")
_UTC_OFFSET = r"(?P<sign>[-+])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>00|30|45))?"
# A name such as CET or PDT says that the time is local already.
_ZONE_NAME = r"(?:[a-z]{1,3}t|mes?z|\[.*\]|\(.*\))"
_ZONED = re.compile(
    rf"(?P<clock>.*?(?:\d|[ap]m)) ?(?P<utc>z|utc|gmt)? ?(?:{_UTC_OFFSET})?(?: ?{_ZONE_NAME})?"
)
_WHOLE_DATE = r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d[-/.]\d\d[-/.]\d{4}"
_CLOCK_START = re.compile(r"(?:^|[ ,_]+|(?<=\d)t)(?=\d\d?(?::\d\d| ?[ap]\.?m))")
_DAY_NOISE = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|[-/., ]"
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_ORDERED_FORMATS = {
    DateOrder.DAY_FIRST: ("%d %m %Y", "%d %m %y"),
    DateOrder.MONTH_FIRST: ("%m %d %Y", "%m %d %y"),
}


class Stamps(NamedTuple):
    """The parts of a column's timestamps, with an entry for each cell."""

    day_s: Floats
    """Its midnight, in seconds since 1970."""
    clock_s: Floats
    utc_offset_s: Floats


def parse_stamps(cells: pd.Series, order: DateOrder | None, usual: DateOrder | None = None) -> Stamps:
    """Return the cells' dates and times. `usual` is the order that holds if no date shows one."""
    codes, values = distinct(cells)
    (day_codes, days), (clock_codes, clocks) = _split_all(values)
    day_codes = day_codes[codes]
    readings = {each: _parse_days(days, each) for each in ([order] if order else DateOrder)}
    day_s = readings[order or _evident_order(cells, day_codes, usual, *readings.values())][day_codes]
    clock_s, utc_offset_s = _parse_clocks(clocks.tolist(), dated=bool((days != "").any()))
    clock_codes = clock_codes[codes]
    if (garbled := np.isnan(clock_s) & (clocks != "").to_numpy()).any():
        day_s[garbled[clock_codes]] = nan
    return Stamps(day_s, clock_s[clock_codes], utc_offset_s[clock_codes])


def has_dates(values: list[str]) -> bool:
    days = pd.Series([day for value in values if re.search(r"\d", day := _split(value)[0])], dtype=object)
    return len(days) > 0 and any(np.isfinite(_parse_days(days, order)).any() for order in DateOrder)


@lru_cache(maxsize=4096)
def parse_clock(text: str) -> float:
    """Return seconds since midnight for 7, 0730, 7:30 pm and the like. A span (7-8 am) gives its start."""
    if not (found := _CLOCK_OR_SPAN.fullmatch(text.lower())):
        return nan
    start, end = found.groups()[:4], found.groups()[4:]  # Each is hour, minute, second, and "a" or "p".
    start_s = _seconds(*start)
    if end[-1] and not start[-1]:  # Only the end says am or pm, so start within the 12 hours before it.
        end_s = _seconds(*end)
        return (end_s - (end_s - start_s) % (DAY_S / 2)) % DAY_S
    return start_s if start_s <= DAY_S else nan


def to_datetime(time_s: float) -> datetime:
    return _EPOCH + timedelta(seconds=int(time_s))


def _seconds(hour: str, minute: str | None, second: str | None, half: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours * HOUR_S + int(minute or 0) * 60 + int(second or 0)


def _parse_clocks(texts: list[str], dated: bool) -> tuple[Floats, Floats]:
    """Return each time's seconds since midnight, and its offset from UTC if one is written."""
    found = [_ZONED.fullmatch(text) if len(text) < 80 else None for text in texts]
    # 07:00-08:00 is a span or a UTC offset. An offset needs a date, and is the same for many clock times.
    dashed = [each for each in found if each and each["sign"] == "-" and not each["utc"]]
    after_dash = {each.group("hours", "minutes") for each in dashed}
    are_spans = len(after_dash) * 2 > len({each["clock"] for each in dashed})
    clock_s, offset_s = np.full((2, len(texts)), nan)
    for place, (text, each) in enumerate(zip(texts, found, strict=True)):
        colons = each["clock"].count(":") if each and dated else 0
        if each and (each["utc"] or each["sign"] != "-" or colons == 2 or (colons and not are_spans)):
            text = each["clock"]
            if each["utc"] or each["sign"]:
                sign = -1 if each["sign"] == "-" else 1
                offset_s[place] = sign * _seconds(each["hours"] or "0", each["minutes"], None, None)
        clock_s[place] = parse_clock(text)
    return clock_s, offset_s


def _split_all(values: pd.Series) -> tuple[tuple[Ints, pd.Series], tuple[Ints, pd.Series]]:
    """Split timestamps into dates and clock times, each as codes and distinct texts."""
    # Fast path: in most timestamps the date is the first ten characters.
    texts = values.tolist()
    head, heads = distinct(np.array([text[:10] for text in texts], dtype=object))
    tail, tails = pd.factorize(np.array([text[10:] for text in texts], dtype=object))
    timed = np.array([re.match(r"[ T]\d\d?:\d\d", text) is not None for text in tails])
    quick = heads.str.fullmatch(_WHOLE_DATE).to_numpy(bool)[head] & timed[tail]
    others = values[~quick]
    if others.str.fullmatch(r"\d{3,4}").any():  # HHMM without leading zeros, so 15 is 00:15, not 15:00.
        others = others.mask(others.str.fullmatch(r"\d{1,3}"), others.str.zfill(4))
    days, clocks = zip(*map(_split, others), strict=True) if len(others) else ((), ())

    def merged(codes: Ints, quick_texts: list[str], other_texts: tuple[str, ...]) -> tuple[Ints, pd.Series]:
        codes = np.where(quick, codes, len(quick_texts) + np.cumsum(~quick) - 1)
        codes, used = pd.factorize(codes)
        again, texts = distinct(np.array([*quick_texts, *other_texts], dtype=object)[used])
        return again[codes], texts

    tidy_tails = [" ".join(text[1:].lower().split()) for text in tails]
    return merged(head, heads.tolist(), days), merged(tail, tidy_tails, clocks)


def _split(text: str) -> tuple[str, str]:
    """Return the date and the clock time in a cell, as text."""
    text = " ".join(text.lower().split())
    if found := _CLOCK_START.search(text):
        return text[: found.start()], text[found.end() :]
    if found := re.fullmatch(r"(1[0-8]\d{8})(?:000|\.0+)?", text):  # Seconds since 1970.
        return f"{to_datetime(int(found[1])):%Y-%m-%d}", f"{to_datetime(int(found[1])):%H:%M:%S}z"
    if found := re.fullmatch(r"(\d{4})(\d\d)(\d\d)[t ]?(\d\d(?:\d\d)?)?(?:00)?(z?)", text):
        return "-".join(found.groups()[:3]), found[4] + found[5] if found[4] else ""
    if re.fullmatch(r"[3-6]\d{4}(?:[.,]\d+)?", text):  # A spreadsheet's day number; its fraction is rounded.
        moment = _SPREADSHEET_EPOCH + timedelta(minutes=round(float(text.replace(",", ".")) * 1440))
        return f"{moment:%Y-%m-%d}", f"{moment:%H:%M}"
    return ("", text) if _CLOCK_OR_SPAN.fullmatch(text) else (text, "")


def _parse_days(texts: pd.Series, order: DateOrder) -> Floats:
    texts = texts.mask(texts.str.fullmatch(r"\d\d-\d\d-\d\d"), "")  # The year could be at either end.
    words = texts.str.replace(f"(?:{_DAY_NOISE})+", " ", regex=True).str.strip()
    day_s, dated = np.full(len(words), nan), words.str.contains(r"\d").to_numpy(bool)
    for form in (*_PLAIN_FORMATS, *_ORDERED_FORMATS[order]):
        if (unread := np.isnan(day_s) & dated).any():
            days = pd.to_datetime(words[unread], format=form, errors="coerce")
            plausible = days.where(days.dt.year.between(1920, 2199) & (days == days.dt.normalize()))
            day_s[unread] = (plausible - _EPOCH).dt.total_seconds()
    return day_s


def _evident_order(
    cells: pd.Series, codes: Ints, usual: DateOrder | None, day_first_s: Floats, month_first_s: Floats
) -> DateOrder:
    only_day = np.isfinite(day_first_s) & np.isnan(month_first_s)
    only_month = np.isfinite(month_first_s) & np.isnan(day_first_s)
    either = np.abs(day_first_s - month_first_s) > 0

    def example(among: np.ndarray) -> str:
        place = int(among[codes].argmax())
        return f"{quoted(*distinct(cells.iloc[[place]])[1])} in row {cells.index[place]}"

    if only_day.any() and only_month.any():
        problem = f"{example(only_day)} is day first, {example(only_month)} month first"
    elif either.any() and not (only_day | only_month).any():
        if usual:
            return usual
        problem = f"{example(either)} may be day first or month first"
    else:
        return DateOrder.MONTH_FIRST if only_month.any() else DateOrder.DAY_FIRST
    raise InputError(
        f"column {quoted(str(cells.name))}: {problem}; "
        "give --date-order day-first or --date-order month-first"
    )
