"""When each drone is expected to be charging, for operators. The planner has its own, warier, account."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from cgrdqn.model.energy import Airframe
from cgrdqn.protocol.flying.sortie_board import Charging, ShownSortie
from cgrdqn_service.store.flying.records import Heard

_GAUGE_PCT = 1
"""A battery this near to full counts as full."""


def charging_of(
    drone: str, airframe: Airframe, sorties: Sequence[ShownSortie], last: Heard | None
) -> Iterator[Charging]:
    """Yield a drone's spells of charging, given its sorties in order of launch and its last check-in.

    A spell runs from a landing until the battery is full, or the next launch. The one that is under way
    is timed from the charge that the drone reports.
    """
    docked = last if last and last.state.phase == "docked" else None
    flown = [sortie.flown for sortie in sorties if sortie.flown]
    coming = [sortie for sortie in sorties if not sortie.flown]
    turnaround = timedelta(seconds=airframe.turnaround_s)
    spells = [(f.land, f.land + turnaround + _refill(airframe, f.landing_pct)) for f in flown]
    launches = [(sortie.flown or sortie).launch for sortie in sorties]

    if docked:
        rest = timedelta(seconds=docked.state.ready_in_s) + _refill(airframe, docked.state.battery_pct)
        if rest:
            since = spells.pop()[0] if spells else docked.at
            spells.append((since, docked.at + rest))
        elif spells:
            spells[-1] = spells[-1][0], min(spells[-1][1], docked.at)
    for sortie in coming:
        owed = max(timedelta(), spells[-1][1] - sortie.launch) if spells else timedelta()
        left_pct = airframe.full_pct - 100 * sortie.energy_wh / airframe.battery_wh
        land = sortie.back_at or sortie.land
        spells.append((land, land + turnaround + owed + _refill(airframe, left_pct)))

    for since, full_at in spells:
        if (until := _cut_short(since, full_at, launches)) > since:
            yield Charging(drone=drone, since=since, until=until)


def _refill(airframe: Airframe, battery_pct: float) -> timedelta:
    """Return how long a drone waits for a full battery. At a dock that swaps them, it does not wait."""
    short_pct = airframe.full_pct - battery_pct
    if airframe.packs > 1 or short_pct <= _GAUGE_PCT:
        return timedelta()
    return timedelta(hours=airframe.battery_wh * short_pct / 100 / airframe.charge_w)


def _cut_short(since: datetime, until: datetime, launches: Sequence[datetime]) -> datetime:
    return min([until, *(launch for launch in launches if launch >= since)])
