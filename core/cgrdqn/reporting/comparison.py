"""A report's hourly volumes against a city's own: the percentage error and GEH."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import product
from statistics import fmean
from typing import Literal

import numpy as np
import pandas as pd

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.model.geodesy import pairs_within
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import Agreement, ComparedHour, Comparison, CountReport, SiteReport
from cgrdqn.protocol.counting.counts import Basis, PeriodVolumes
from cgrdqn.reporting.movements import Codes
from cgrdqn.reporting.reference import TOTAL, ReferenceSite
from cgrdqn.reporting.spool import with_sites
from cgrdqn.reporting.words import is_repeated

Level = Literal["site", "approach", "movement"]
_LEVELS: tuple[Level, ...] = ("site", "approach", "movement")
_BASES: tuple[Basis, ...] = ("counted", "estimated")


def geh(vehicles: float, reference: float) -> float:
    """Return the GEH statistic of two hourly volumes."""
    both = vehicles + reference
    return math.sqrt(2 * (vehicles - reference) ** 2 / both) if both else 0.0


def compared(
    report: CountReport, reference: Sequence[ReferenceSite], aliases: Mapping[str, str]
) -> CountReport:
    """Return the report with a comparison for each site. `aliases` gives sites' ids in the reference."""
    matches = [_match(each.site, reference, aliases) for each in report.sites]
    if len(matches) == len(reference) == 1 and not (aliases or reference[0].position):
        matches = [reference[0]]
    if not any(matches):
        raise InputError(
            f"none of the count file's sites ({quoted(*(site.id for site in reference))}) has the id, name "
            "or position of a site in the report; give an alias, as SITE=ID"
        )
    zone, missing = report.timezone, Comparison(note="The count file does not have this site.")

    def site_at(at: int) -> SiteReport:
        site, match = report.sites[at], matches[at]
        return site.model_copy(update={"comparison": _compare(site, match, zone) if match else missing})

    return with_sites(report, len(matches), site_at)


def _match(
    site: WatchedSite, reference: Sequence[ReferenceSite], aliases: Mapping[str, str]
) -> ReferenceSite | None:
    by_id = {each.id: each for each in reference}
    if alias := aliases.get(site.id):
        if alias not in by_id:
            raise InputError(f"the count file has no site {quoted(alias)}, only {quoted(*by_id)}")
        return by_id[alias]
    by_words = {each.id.casefold(): each for each in reference}
    for name in filter(None, (site.id, site.name)):
        if named := by_id.get(name) or by_words.get(name.casefold()):
            return named
    if not (placed := [each for each in reference if each.position]):
        return None
    here, there = np.array([[site.lat, site.lon]]), np.array([each.position for each in placed])
    _, near, distance_m = pairs_within(here, there, site.radius_m)
    return placed[near[distance_m.argmin()]] if len(near) else None


def _compare(site: SiteReport, reference: ReferenceSite, zone: str) -> Comparison:
    # A file's hour could be either of the two that the clocks show alike.
    ours = [h for h in site.hours if h.total.basis != "unknown" and not is_repeated(h.start, zone)]
    theirs, named = reference.hours, f"site {quoted(reference.id)} of the count file"
    starts, codes = pd.DatetimeIndex(theirs.index), Codes(site.movements)
    notes = list(reference.notes)
    used = {each.approach for each in site.seen.approaches if each.vehicles}
    if len(theirs.columns) > 1 and (absent := used - set(theirs.columns)):
        theirs = theirs.drop(columns=TOTAL)
        notes.append(f"It has no {', '.join(sorted(absent))} traffic, so the totals are not compared.")

    same_dates = any(hour.start.replace(tzinfo=None) in starts for hour in ours)
    # Monday to Friday are one kind of day.
    kinds, clock_hours = np.maximum(starts.day_of_week, 4), starts.hour
    hours, dates = [], set[date]()
    for hour in ours:
        if same_dates:
            alike = starts == hour.start.replace(tzinfo=None)
        else:
            alike = (clock_hours == hour.start.hour) & (kinds == max(hour.start.weekday(), 4))
        if alike.any() and (found := _compare_hour(hour, codes, theirs[alike].mean().dropna())):
            hours += found
            dates.update(starts[alike].date)
    if not hours:
        cause = "no whole hour of the report has a volume"
        if ours:
            cause = f"{named} has none of the report's hours, on these dates or on days of the same kind"
        return Comparison(reference_site=reference.id, note=f"Nothing is compared: {cause}.")
    note = f"Compared with {named}, in the same hours of the same dates."
    if not same_dates:
        note = (
            f"Different dates: each hour is compared with the mean of that hour at {named}, on days of the "
            f"same kind (weekday, Saturday or Sunday) from {min(dates)} to {max(dates)}. "
            "The differences include real changes in traffic."
        )
    return Comparison(
        reference_site=reference.id,
        same_dates=same_dates,
        reference_dates=sorted(dates),
        note=" ".join([note, *notes]),
        agreement=_agreement(hours),
        hours=hours,
    )


def _compare_hour(hour: PeriodVolumes, codes: Codes, theirs: "pd.Series[float]") -> list[ComparedHour]:
    return [
        ComparedHour(
            start=hour.start,
            part=part,
            basis=volume.basis,
            vehicles=volume.vehicles,
            reference_vehicles=theirs[part],
            error_pct=100 * (volume.vehicles / theirs[part] - 1) if theirs[part] else None,
            geh=geh(volume.vehicles, theirs[part]),
        )
        for part, volume in ({TOTAL: hour.total} | codes.approach_volumes(hour) | codes.volumes(hour)).items()
        if part in theirs and volume.vehicles is not None
    ]


def level_of(part: str) -> Level:
    return "site" if part == TOTAL else "approach" if len(part) == 2 else "movement"


def _agreement(hours: Sequence[ComparedHour]) -> list[Agreement]:
    found = []
    for basis, level in product(_BASES, _LEVELS):
        if own := [hour for hour in hours if (hour.basis, level_of(hour.part)) == (basis, level)]:
            errors = [hour.vehicles - hour.reference_vehicles for hour in own]
            reference = sum(hour.reference_vehicles for hour in own)
            found.append(
                Agreement(
                    level=level,
                    basis=basis,
                    volumes=len(own),
                    error_pct=100 * sum(map(abs, errors)) / reference if reference else None,
                    bias_pct=100 * sum(errors) / reference if reference else None,
                    mean_geh=fmean(hour.geh for hour in own),
                    geh_under_5_share=fmean(hour.geh < 5 for hour in own),
                )
            )
    return found
