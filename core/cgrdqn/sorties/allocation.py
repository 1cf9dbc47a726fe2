"""Sharing the docks' flying time among the stations, as a transportation problem that ignores the clock."""

from collections import Counter, defaultdict

from cgrdqn.sorties.demand import Station
from cgrdqn.sorties.drafts import Block, RoundTrip
from cgrdqn.sorties.timing.linear import LinearProgram

Quotas = dict[Station, dict[int, float]]
"""For each station, the seconds that each dock should give it."""
_DISTANCE_COST = 1e-4


def allocate(block: Block, stretch: float) -> Quotas:
    """Return the quotas of greatest worth. `stretch` scales each dock's time, as the estimate is rough."""
    needs, battery, program = block.wanted.needs, block.battery, LinearProgram()
    since_s, until_s = min(need.since_s for need in needs), max(need.until_s for need in needs)
    wanted_s: Counter[Station] = Counter()
    for need in needs:
        wanted_s[need.station] += round(need.seconds)
    hops, usable_wh = block.fairest_hops, battery.usable_wh(battery.full_wh)
    flight_s, packs = usable_wh / hops.station_wh_s, len(battery.rested.packs)
    ground_s = max(battery.turnaround_s, (battery.recharge_s + flight_s) / packs - flight_s)

    given: dict[Station, dict[int, int]] = {station: {} for station in wanted_s}
    dock_time: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
    air_time = []
    for station, seconds in wanted_s.items():
        place = len(block.docks) + station.site
        for dock in block.nearest_docks[station.site]:
            trip = RoundTrip.of(hops, dock, place)
            if trip and (stay_s := trip.stay_s(usable_wh)) > 1:
                aloft = 1 + trip.seconds / stay_s
                given[station][dock] = share = program.variable(worth=-_DISTANCE_COST * aloft)
                dock_time[dock].append((share, aloft + ground_s / stay_s))
                air_time.append((share, aloft))
        tiers = [(program.variable(0, *tier), 1.0) for tier in block.wanted.tiers[station]]
        program.at_most([*tiers, *((share, -1) for share in given[station].values())], 0)
        program.at_most(tiers, seconds)
    for dock, terms in dock_time.items():
        # A drone need not recharge after its last sortie.
        rested_s = map(battery.rested_s, block.docks[dock].values())
        program.at_most(
            terms, stretch * sum(max(0, until_s + ground_s - max(since_s, at)) for at in rested_s)
        )
    if block.lanes_s:
        program.at_most(air_time, stretch * sum(max(0, until_s - max(since_s, at)) for at in block.lanes_s))
    solved = program.maximise()
    assert solved, "giving nothing keeps within every bound"
    return {station: {dock: solved[0][at] for dock, at in docks.items()} for station, docks in given.items()}
