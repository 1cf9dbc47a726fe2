"""The wording and number formats that the page, the workbook and the terminal share."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from cgrdqn.protocol.counting.count_report import CountReport, SiteReport, Summary

SIMULATED = "Simulated traffic: these are not counts of a real road."
METHOD = {
    "Counted": "The quarter-hour was watched throughout, and each vehicle's track was counted once.",
    "Estimated": "It was watched in part or not at all. The volume comes from what was seen then and at "
    "other times, and has a 90 % interval. An estimated peak's range adds those of its quarter-hours.",
    "Unknown": "Too little was seen to estimate it. It is not zero.",
    "Movements": "Named by the direction of travel on arrival, then left, through, right or U-turn: NBL "
    "arrives from the south and turns left. L2 and R2 are the sharper of two such turns.",
    "Unassigned": "Vehicles that passed, but whose approach or exit was not seen. Totals include them.",
    "Peak hour": "The four consecutive quarter-hours with the largest total, before noon and after it. Its "
    "factor (PHF) is its volume over four times its largest quarter-hour's, and needs all four counted.",
    "Heavy": "Trucks and buses, as a share of the vehicles seen whose movement and class are known.",
    "Speeds and queues": "Measured only while the site was watched. Over several quarter-hours, the 85th "
    "percentile is the mean of theirs, weighted by vehicles.",
}
COMPARISON_METHOD = {
    "Error": "The sum of the absolute differences in hourly volume, over the sum of the count file's. Bias "
    "keeps their signs.",
    "GEH": "The square root of 2 (M - C)² / (M + C), for hourly volumes M and C. Under 5 is a good match.",
}
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def legible(text: str) -> str:
    """Return the text with a mark in place of each control character, most of which XML cannot hold."""
    return _NOT_IN_XML.sub("\ufffd", text)


def period(report: CountReport) -> str:
    until = f"{report.until:%H:%M}" if report.until.date() == report.since.date() else moment(report.until)
    return f"{moment(report.since)} to {until}, {report.timezone} time"


def moment(time: datetime) -> str:
    return f"{day(time)} {time:%H:%M}"


def day(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b %Y}"


def is_repeated(time: datetime, zone: str) -> bool:
    """Return whether the zone's clocks show this time twice, as they go back."""
    first, second = (time.replace(tzinfo=ZoneInfo(zone), fold=fold).utcoffset() for fold in (0, 1))
    return first != second


def clock(time: datetime, zone: str) -> str:
    """Return the time of day, with the zone's abbreviation if the clocks show it twice."""
    return f"{time.astimezone(ZoneInfo(zone)):%H:%M %Z}" if is_repeated(time, zone) else f"{time:%H:%M}"


def hour(summary: Summary, zone: str) -> str:
    return f"{clock(summary.start, zone)}\u2013{clock(summary.end, zone)}"


def duration(seconds: float) -> str:
    minutes, rest_s = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [
        f"{amount:,} {unit}" for amount, unit in ((hours, "h"), (minutes, "min"), (rest_s, "s")) if amount
    ]
    return " ".join(parts[:2]) or "0 s"


def number(value: float | None, digits: int = 0, times: float = 1) -> str:
    return "\u2013" if value is None else f"{value * times:,.{digits}f}"


def percent(share: float | None) -> str:
    return "\u2013" if share is None else f"{100 * share:.1f} %"


def volume(vehicles: float | None, basis: str) -> str:
    """Return a volume, marked ≈ if it is an estimate."""
    return "?" if vehicles is None else f"{'≈' if basis == 'estimated' else ''}{vehicles:,.0f}"


def bases(site: SiteReport) -> dict[str, int]:
    """Return how many of the site's quarter-hours are counted, estimated and unknown."""
    found = [quarter.total.basis for quarter in site.quarters]
    return {basis: found.count(basis) for basis in ("counted", "estimated", "unknown")}
