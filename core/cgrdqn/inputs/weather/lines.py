"""Raw METAR text: a report a line, with or without a date and time before it."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from cgrdqn.inputs.weather.metar import HEADING, Metar, air_in, day_hour_minute

_MAX_REPORT = 2_000
_STAMP = re.compile(r"(?<!\d)(\d{4})([-/.,]?)(\d\d?)\2(\d\d?)(?:[ T,;_]*(\d\d?)[:,]?(\d\d))?")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:[ T,;_]*(\d\d?):?(\d\d))?")
_FORECAST = re.compile(r"\bTAF\b|\b\d{6}Z \d{4}/\d{4} ")


def metars_in_lines(text: str, skipped: dict[str, list[int]]) -> Iterator[Metar]:
    """Yield the METARs. A date on a line of its own, as NOAA writes it, belongs to the METAR below."""
    above = ""
    for row, line in _entries(text):
        heading = HEADING.search(line)
        if len(line) > _MAX_REPORT:
            reason = f"over {_MAX_REPORT:,} characters long"
        elif _FORECAST.search(line):
            reason = "a forecast, not an observation"
        elif heading:
            when = day_hour_minute(heading)
            stamp = _stamp(line[: heading.start()], when[0]) or _stamp(above, when[0])
            yield Metar(row, heading[1], stamp, when, air_in(line[heading.end() :]))
            above = ""
            continue
        elif not re.search("[A-Z]{4}", line) and _stamp(line, day=1):
            above = line
            continue
        else:
            reason = "not a METAR report"
        above = ""
        skipped.setdefault(reason, []).append(row)


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """Yield each entry with its first line's number. An indented line continues one, and = ends it."""
    row, parts = 0, list[str]()
    for number, line in enumerate(text.upper().split("\n"), 1):
        if line.lstrip().startswith("#"):
            continue
        for place, part in enumerate(line.split("=")):
            words = " ".join(part.replace('"', " ").split()).strip(",; ")
            is_indented = place == 0 and part[:1].isspace()
            if parts and not (
                is_indented and words and not HEADING.search(words) and not _STAMP.match(words)
            ):
                yield row, " ".join(parts)
                parts = []
            if words:
                row = row if parts else number
                parts.append(words)
    if parts:
        yield row, " ".join(parts)


def _stamp(text: str, day: int) -> datetime | None:
    """Return the date and time in `text`. The METAR's own `day` decides whether 01/02/2024 is day first."""
    if found := _YEAR_LAST.search(text):
        first, second = int(found[1]), int(found[2])
        is_day_first = first > 12 or (second <= 12 and abs(first - day) <= abs(second - day))
        date = (int(found[3]), second, first) if is_day_first else (int(found[3]), first, second)
    elif found := _STAMP.search(text):
        date = (int(found[1]), int(found[3]), int(found[4]))
    else:
        return None
    hour, minute = found.groups()[-2:]
    try:
        return (
            datetime(*date, int(hour or 12), int(minute or 0), tzinfo=UTC) if 1920 <= date[0] < 2200 else None
        )
    except ValueError:
        return None
