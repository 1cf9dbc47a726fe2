"""What cgrdqn count reads and writes for sites, whether it counts tracks or a video."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from cgrdqn.counting.legs import directions
from cgrdqn.counting.site_map import site_map
from cgrdqn.counting.tally import APPROACH_ORDER
from cgrdqn.errors import InputError, describe_invalid
from cgrdqn.files import write_together, write_whole
from cgrdqn.inputs.sites import read_sites
from cgrdqn.inputs.tables.options import ListOptions
from cgrdqn.model.site import WatchedSite
from cgrdqn.protocol.counting.count_report import Form
from cgrdqn.protocol.counting.counts import BIN_S, CountBin, Turn
from cgrdqn_cli.terminal import print_line, print_table

_KM_H = 3.6


def watched_sites(path: Path, options: ListOptions) -> list[WatchedSite]:
    listed = read_sites(path, options).sites
    try:
        return [WatchedSite(**site.model_dump(exclude_none=True)) for site in listed]
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error.errors())}") from None


def counts_document(
    sites: Sequence[WatchedSite], bins: Sequence[CountBin], zone: tzinfo
) -> dict[str, object]:
    """Return the JSON of the counts. Its `bins` keep apart two exits that share a turn."""
    vehicles = Counter[tuple[str, ...]]()
    for each in bins:
        for movement in each.movements:
            key = (each.site, _start(each, zone), movement.approach, movement.turn, movement.vehicle_class)
            vehicles[key] += movement.vehicles
    fields = ("site", "start", "approach", "turn", "class")
    return {
        "counts": [dict(zip(fields, key, strict=True), vehicles=count) for key, count in vehicles.items()],
        "unassigned": sum(each.unassigned for each in bins),
        "bins": [each.model_dump(mode="json") | {"start": _start(each, zone)} for each in bins],
        "sites": [_described(site) for site in sites],
    }


def _start(counted: CountBin, zone: tzinfo) -> str:
    return counted.start.astimezone(zone).isoformat()


def _described(site: WatchedSite) -> dict[str, object]:
    legs = [
        leg.model_dump(exclude_none=True) | {"approach": approach, "exit": exit}
        for leg, (approach, exit) in zip(site.legs, directions(site), strict=True)
    ]
    return site.model_dump(include={"id", "name", "lat", "lon"}) | {"legs": legs}


def print_counts(sites: Sequence[WatchedSite], bins: Sequence[CountBin], zone: tzinfo) -> None:
    for site in sites:
        if own := [each for each in bins if each.site == site.id]:
            title = f"{site.id}, {site.name}" if site.name else site.id
            print_line(f"{title}: {sum(each.vehicles for each in own):,} vehicles, {len(site.legs)} legs")
            print_table(_turn_rows(own, zone))
            if figures := _figure_rows(own, zone):
                print_table([["start", "approach", "mean km/h", "85th km/h", "queue", "queue m"], *figures])


def _turn_rows(bins: Sequence[CountBin], zone: tzinfo) -> list[list[str]]:
    """Return a row for each bin, with a column for each movement, such as NBL, that anyone made."""
    made = {(movement.approach, movement.turn) for each in bins for movement in each.movements}
    columns = [(way, turn) for way in APPROACH_ORDER for turn in get_args(Turn) if (way, turn) in made]
    rows = [["start", "watched s", *(way + turn[0].upper() for way, turn in columns), "unassigned", "total"]]
    for each in bins:
        turns = [sum(m.vehicles for m in each.movements if (m.approach, m.turn) == key) for key in columns]
        figures = (round(each.watched_s), *turns, each.unassigned, each.vehicles)
        rows.append([_clock(each.start, zone), *map(str, figures)])
    return rows


def _figure_rows(bins: Sequence[CountBin], zone: tzinfo) -> list[list[str]]:
    return [
        [
            _clock(each.start, zone),
            way.approach,
            *("-" if m_s is None else f"{m_s * _KM_H:.0f}" for m_s in (way.mean_speed_m_s, way.speed_85_m_s)),
            str(way.longest_queue_vehicles),
            f"{way.longest_queue_m:.0f}",
        ]
        for each in bins
        for way in each.approaches
    ]


def _clock(start: datetime, zone: tzinfo) -> str:
    local = start.astimezone(zone)
    if start.timestamp() < timedelta(days=1).total_seconds():  # Where a recording without a date is placed.
        return f"{local:%H:%M}"
    is_repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return f"{local:%Y-%m-%d %H:%M %Z}" if is_repeated else f"{local:%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class ReportFiles:
    forms: Mapping[Path, Form]
    network: Path | None

    def check(self, sites: Sequence[WatchedSite]) -> None:
        """Raise InputError if SUMO's counts could not be written, before hours of video are counted."""
        if "sumo" not in self.forms.values():
            if self.network:
                raise InputError("--network is for SUMO's turn counts, so it needs --report FILE.xml")
        elif self.network and sites:
            from cgrdqn.reporting.exports.sumo_network import Network

            Network(self.network, sites)
        elif sites and not any(leg.sumo_in for site in sites for leg in site.legs):
            raise InputError("SUMO's turn counts need --network FILE, or legs with sumo_in and sumo_out")

    def write(
        self, sites: Sequence[WatchedSite], bins: Sequence[CountBin], zone: ZoneInfo, *, simulated: bool
    ) -> list[str]:
        """Write the report on the counted period to each file, and return notes on them."""
        from cgrdqn.reporting.building import build_report
        from cgrdqn.reporting.forms import WriteOptions, write

        if not bins:
            raise InputError("--report: nothing was counted, as no vehicle is seen to pass any site")
        starts = [each.start for each in bins]
        report = build_report(
            sites, bins, min(starts), max(starts) + timedelta(seconds=BIN_S), zone, simulated=simulated
        )
        options = WriteOptions(network=self.network)
        written = {path: write(report, form, options) for path, form in self.forms.items()}
        write_together({path: each.content for path, each in written.items()})
        return [line for path, each in written.items() for line in (f"Wrote {path}.", *each.notes)]


def write_sites(path: Path, sites: Sequence[WatchedSite]) -> None:
    write_whole(path, json.dumps(site_map(sites), indent=1) + "\n")
