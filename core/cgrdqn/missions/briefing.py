"""A plan with the figures and words that the terminal and the page share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from cgrdqn.missions.flights import Flight, flights
from cgrdqn.missions.ground import Ground
from cgrdqn.missions.reasons import Reason, listed, reasons
from cgrdqn.protocol.flying.gap_words import GAP_WORDS
from cgrdqn.protocol.flying.sorties import GapCause, Plan
from cgrdqn.protocol.tables import Table
from cgrdqn.reporting import words
from cgrdqn.sorties.demand import Demand
from cgrdqn.sorties.problem import Problem
from cgrdqn.sorties.spans import length_s

PREDICTION = "A plan is a prediction, from the airframe's figures and the forecast. Nothing here was flown."
UNFLOWN = (
    "No real aircraft has flown these missions. ArduCopter's own code, in simulation, flew one of the "
    "QGroundControl plans' shape. No DJI aircraft or app has opened the waylines. Check each before flying."
)


class Briefing:
    def __init__(self, name: str, problem: Problem, plan: Plan) -> None:
        self.name, self.problem, self.plan, self.ground = name, problem, plan, Ground(problem)
        self.flights = flights(problem, self.ground, plan)
        self.reasons = reasons(problem, self.ground, plan.unwatched)
        self.titles = {site.id: site.name or site.id for site in problem.sites}
        asks = zip(self.titles, Demand(problem, ()).asks, strict=True)
        self._asked_s = {site: sum(ask.seconds for ask in own) for site, own in asks}
        self._missed_s = {site: Counter[GapCause]() for site in self.titles}
        for gap in plan.unwatched:
            self._missed_s[gap.site][gap.cause] += round(gap.until.timestamp() - gap.since.timestamp())

    @property
    def survey(self) -> str:
        """What is asked for, in a sentence."""
        survey, problem = self.problem.survey, self.problem
        ends = (words.day(problem.local(problem.windows[at][0])) for at in (0, -1))
        days = " to ".join(dict.fromkeys(ends)) + ("" if survey.weekends else " without weekends")
        watch = "without a break" if survey.share == 1 else f"for {100 * survey.share:g} % of each hour"
        if survey.once_min:
            watch = f"once, for {survey.once_min:g} min"
        return (
            f"{counted(len(problem.sites), 'site')}, watched {watch}, from {survey.height_m:g} m. "
            f"{days}, {', '.join(survey.windows)}, {problem.timezone.key} time."
        )

    @property
    def facts(self) -> dict[str, str]:
        drones, flying = sum(dock.drones for dock in self.problem.docks), _drones(self.flights)
        return {
            "Watched": f"{share(self.plan.watched_share)} of {words.duration(sum(self._asked_s.values()))}",
            "Sorties": f"{len(self.flights):,}",
            "Drones used": f"{flying:,} of {drones:,}",
            "Most aloft": f"{_most_aloft(self.flights):,}",
            "In the air": _time_aloft(self.flights),
            "Energy": f"{self.plan.energy_wh / 1000:,.2f} kWh",
        }

    @property
    def notes(self) -> list[str]:
        notes = list(self.plan.notes)
        if bent := sum(not flight.may_return_straight for flight in self.flights):
            notes.append(
                f"On {counted(bent, 'sortie')}, a straight return could cross a zone. Missions come home the "
                "planned way, but an aircraft's own failsafe does not."
            )
        return notes

    def watched_share(self, site: str) -> float:
        return max(0, 1 - self._missed_s[site].total() / (self._asked_s[site] or 1))

    def sites(self) -> Table:
        """Return a row for each site, the least watched first."""
        visits = Counter(visit.site for sortie in self.plan.sorties for visit in sortie.visits)
        rows = [
            [
                self.titles[site],
                share(self.watched_share(site)),
                f"{visits[site]:,}",
                ", ".join(
                    f"{words.duration(seconds)} {GAP_WORDS[cause]}"
                    for cause, seconds in self._missed_s[site].most_common()
                ),
            ]
            for site in sorted(self.titles, key=self.watched_share)
        ]
        return Table(["site", "watched", "visits", "unwatched"], rows)

    def docks(self) -> Table:
        by_dock = defaultdict[str, list[Flight]](list)
        for flight in self.flights:
            by_dock[flight.sortie.dock].append(flight)
        rows = [
            [
                dock.id,
                f"{_drones(own := by_dock[dock.id])} of {dock.drones}",
                f"{len(own):,}",
                _time_aloft(own),
                f"{sum(flight.sortie.energy_wh for flight in own) / 1000:,.2f}",
                f"{min(flight.landing_pct for flight in own):.0f} %" if own else "",
            ]
            for dock in self.problem.docks
        ]
        return Table(["dock", "drones used", "sorties", "in the air", "kWh", "lowest on landing"], rows)

    def causes(self) -> Iterator[tuple[GapCause, str, list[str]]]:
        """Yield each cause, the costliest first, with the time that it costs and its reasons."""
        alike = defaultdict[GapCause, list[Reason]](list)
        for reason in self.reasons:
            alike[reason.cause].append(reason)
        costs_s = {cause: sum(reason.seconds for reason in own) for cause, own in alike.items()}
        for cause in sorted(alike, key=lambda cause: -costs_s[cause]):
            texts = [f"{self._named(reason.sites)}: {reason.text}" for reason in alike[cause]]
            yield cause, words.duration(costs_s[cause]), texts

    def sorties(self, most: int) -> Table:
        zone = self.problem.timezone.key
        rows = [
            [
                f"{number:,}",
                f"{sortie.launch:%a} {sortie.launch.day} {words.clock(sortie.launch, zone)}",
                words.clock(sortie.land, zone),
                sortie.drone,
                f"{launch_pct:.0f} to {landing_pct:.0f} %",
                ", ".join(
                    f"{self.titles[v.site]} {words.clock(v.arrive, zone)}\u2013{words.clock(v.leave, zone)}"
                    for v in sortie.visits
                ),
            ]
            for number, sortie, launch_pct, landing_pct, *_ in self.flights[:most]
        ]
        return Table(["sortie", "launch", "land", "drone", "battery", "visits"], rows)

    def _named(self, sites: Sequence[str]) -> str:
        return "Every site" if len(sites) == len(self.titles) > 1 else listed(self.titles[s] for s in sites)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def share(part: float) -> str:
    """Return a percentage that is never rounded to all or nothing."""
    return words.percent(min(max(part, 0.001), 0.999) if 0 < part < 1 else part)


def _drones(flown: Iterable[Flight]) -> int:
    return len({flight.sortie.drone for flight in flown})


def _time_aloft(flown: Iterable[Flight]) -> str:
    return words.duration(length_s(flight.aloft for flight in flown))


def _most_aloft(flown: Iterable[Flight]) -> int:
    changes = sorted(change for flight in flown for change in zip(flight.aloft, (1, -1), strict=True))
    return max(accumulate(step for _, step in changes), default=0)
