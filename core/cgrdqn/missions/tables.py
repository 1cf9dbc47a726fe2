"""A plan as flat tables, for CSV."""

from cgrdqn.missions.briefing import Briefing
from cgrdqn.protocol.tables import Table

_SORTIE = ("sortie", "id", "drone", "dock", "pack", "launch", "land", "sites", "predicted_energy_wh")
_BATTERY = ("least_launch_pct", "predicted_launch_pct", "predicted_landing_pct")
_VISIT = ("sortie", "drone", "site", "name", "arrive", "leave", "station", "lat", "lon", "height_m")


def sorties_table(briefing: Briefing) -> Table:
    rows = (
        [
            *(flight.number, sortie.id, sortie.drone, sortie.dock, sortie.pack, sortie.launch, sortie.land),
            ", ".join(visit.site for visit in sortie.visits),
            *(sortie.energy_wh, sortie.launch_pct, round(flight.launch_pct, 1), round(flight.landing_pct, 1)),
            *(flight.may_return_straight, flight.file_stem),
        ]
        for flight in briefing.flights
        for sortie in [flight.sortie]
    )
    return Table([*_SORTIE, *_BATTERY, "straight_return_is_clear", "mission"], rows)


def visits_table(briefing: Briefing) -> Table:
    rows = (
        [
            *(number, sortie.drone, visit.site, briefing.titles[visit.site], visit.arrive, visit.leave),
            *(visit.station, *reversed(transit.path[-1]), sortie.height_m),
        ]
        for number, sortie, *_ in briefing.flights
        for visit, transit in zip(sortie.visits, sortie.transits, strict=False)
    )
    return Table(_VISIT, rows)


def gaps_table(briefing: Briefing) -> Table:
    texts = {(site, reason.cause): reason.text for reason in briefing.reasons for site in reason.sites}
    rows = (
        [
            *(gap.site, briefing.titles[gap.site], gap.since, gap.until),
            *(round(gap.until.timestamp() - gap.since.timestamp()), gap.cause, texts[gap.site, gap.cause]),
        ]
        for gap in briefing.plan.unwatched
    )
    return Table(["site", "name", "from", "to", "seconds", "cause", "reason"], rows)
