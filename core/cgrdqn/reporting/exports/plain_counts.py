"""The whole numbers for a form that cannot mark an estimate, and the notes on what they leave out."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from cgrdqn.protocol.counting.count_report import CountReport, SiteReport
from cgrdqn.reporting.movements import Codes
from cgrdqn.reporting.words import SIMULATED


class Written(NamedTuple):
    content: bytes
    notes: list[str]
    """What the form leaves out, or cannot say itself."""


def plain_counts(site: SiteReport, with_estimates: bool) -> dict[datetime, dict[str, int]]:
    """Return the vehicles by quarter-hour and movement code, for the volumes that the form may hold."""
    codes, wanted = Codes(site.movements), _wanted(with_estimates)
    carried, counts = dict.fromkeys((movement.code for movement in site.movements), 0.0), {}
    for quarter in site.quarters:
        row = {}
        for code, volume in codes.volumes(quarter).items():
            if volume.basis in wanted and volume.vehicles is not None:
                exact = volume.vehicles
                if volume.basis == "estimated":  # Carry the rounding on, or a quiet turn would always get 0.
                    exact += carried[code]
                    carried[code] = exact - round(exact)
                row[code] = round(exact)
        if row:
            counts[quarter.start] = row
    return counts


def omissions(report: CountReport, with_estimates: bool) -> list[str]:
    """Return what a reader of the plain counts must know. It holds no user's text."""
    bases, unassigned = Counter[str](), 0
    for site in report.sites:
        codes, counted = Codes(site.movements), {each.start: each for each in site.bins}
        for quarter in site.quarters:
            is_split = any(volume.basis != "unknown" for volume in codes.volumes(quarter).values())
            bases[quarter.total.basis if is_split else "unknown"] += 1
            if quarter.total.basis == "counted":
                unassigned += counted[quarter.start].unassigned
    notes = [SIMULATED] if report.simulated else []
    if with_estimates and bases["estimated"]:
        notes.append(f"Estimates that look like counts: {bases['estimated']:,} of {bases.total():,} bins.")
    left_out = [
        f"{bases[basis]:,} {basis}"
        for basis in ("estimated", "unknown")
        if bases[basis] and basis not in _wanted(with_estimates)
    ]
    if left_out:
        notes.append(f"Left out: {' and '.join(left_out)} of {bases.total():,} bins.")
    if unassigned:
        notes.append(f"Left out of the counted bins: {unassigned:,} unassigned vehicles.")
    return notes


def _wanted(with_estimates: bool) -> tuple[str, ...]:
    return ("counted", "estimated") if with_estimates else ("counted",)
