"""What a fleet's plan gives and takes: coverage, count error, energy, flight hours and cost."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

import numpy as np

from cgrdqn.model.survey import Dock, Span
from cgrdqn.protocol.counting.counts import BIN_S
from cgrdqn.protocol.flying.sorties import GapCause, Plan
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.planner import plan
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s
from cgrdqn.traffic.series import HOUR_BINS, local_clock
from cgrdqn.traffic.unwatched import count_error
from cgrdqn.world.scenario import SiteEntry


@dataclass(frozen=True)
class Prices:
    drone: float = 0
    """With its dock."""
    place: float = 0
    kwh: float = 0
    flight_hour: float = 0


@dataclass(frozen=True)
class Figures:
    docks: Sequence[Dock]
    share: float
    """Of the site-time asked for."""
    count_error: float
    """Half the predicted 90 % interval of an hour's volume, over the volume: the mean of sites and hours."""
    sorties: int
    energy_kwh: float
    flight_h: float
    unwatched_h: dict[GapCause, float]
    """Site-hours, the largest first."""
    site_shares: dict[str, float]
    most_at_once: int
    """The most stations that have a drone at one time."""

    @property
    def drones(self) -> int:
        return sum(dock.drones for dock in self.docks)

    def cost(self, prices: Prices) -> float | None:
        """Return the cost of buying the fleet and flying the survey once, or None without any price."""
        amounts = self.drones, len(self.docks), self.energy_kwh, self.flight_h
        return round(float(np.dot(astuple(prices), amounts)), 2) if any(astuple(prices)) else None


def planned_figures(problem: Problem, sites: Sequence[SiteEntry], effort: int) -> Figures:
    return figures_of(problem, sites, plan(problem, effort=effort))


def figures_of(problem: Problem, sites: Sequence[SiteEntry], planned: Plan) -> Figures:
    demand = Demand(problem, (visit for sortie in planned.sorties for visit in sortie.visits))
    by_cause, by_site = Counter[GapCause](), Counter[str]()
    for gap in planned.unwatched:
        seconds = round((gap.until - gap.since).total_seconds())
        by_cause[gap.cause] += seconds
        by_site[gap.site] += seconds
    asked_s = sum(ask.seconds for ask in demand.asks[0]) or 1
    changes = sorted(end for spans in demand.watched.values() for a, b in spans for end in ((a, 1), (b, -1)))
    return Figures(
        docks=problem.docks,
        share=planned.watched_share,
        count_error=fmean(_count_error(problem, site, demand.seen(at)) for at, site in enumerate(sites)),
        sorties=len(planned.sorties),
        energy_kwh=planned.energy_wh / 1_000,
        flight_h=sum((sortie.land - sortie.launch).total_seconds() for sortie in planned.sorties) / 3_600,
        unwatched_h={cause: seconds / 3_600 for cause, seconds in by_cause.most_common()},
        site_shares={site.id: max(0, 1 - by_site[site.id] / asked_s) for site in sites},
        most_at_once=int(np.cumsum([0, *(change for _, change in changes)]).max()),
    )


def _count_error(problem: Problem, site: SiteEntry, seen: list[Span]) -> float:
    """Return the mean over the windows' hours, which are counted from each window's first bin."""
    first = int(problem.windows[0][0] // BIN_S)
    windows = [(int(a // BIN_S) - first, math.ceil(b / BIN_S) - first) for a, b in problem.windows]
    starts = [start for a, b in windows for start in range(a, b, HOUR_BINS)]
    edges = np.union1d(starts, [end for _, end in windows])
    bins_s = BIN_S * np.arange(first, first + edges[-1] + 1)
    totals_s = np.cumsum([0, *(length_s([span]) for span in seen)]).repeat(2)[1:-1]
    watched_s = np.diff(np.interp(bins_s, np.ravel(seen), totals_s)) if seen else np.zeros(edges[-1])
    clock = local_clock(range(first, first + edges[-1]), problem.timezone)
    errors = count_error(clock, watched_s.clip(0, BIN_S), edges, site.hourly_vph or [site.traffic_vph] * 24)
    return float(errors[np.isin(edges[:-1], starts)].mean())
