"""The sortie that a dock could fly to one need, and how well it would serve."""

from typing import NamedTuple

from cgrdqn.sorties.demand import LOOK_S, Need
from cgrdqn.sorties.dispatch.ledger import Ledger
from cgrdqn.sorties.drafts import HANDOVER_S, Draft, RoundTrip, Stop
from cgrdqn.sorties.sky import Opening

_LATE_LOOK_COST = 0.2
"""Of a second's delay to a look, against one in an unbroken watch, which is lost for good."""
_SHORTFALL_COST = 0.25
"""Of a second in transit, or one that is left for another sortie."""


class Offer(NamedTuple):
    cost: float
    draft: Draft


def best_offer(ledger: Ledger, need: Need, dock: int) -> Offer | None:
    """Return the best sortie that a dock's next drone could fly to a need, in any opening of the sky."""
    sky, best = ledger.block.sky, None
    first = sky.spell_at(max(ledger.block.now_s, ledger.open_s[need] - sky.longest_flight_s / 2))
    for spell in range(first, sky.spell_at(need.until_s) + 1):
        if best and sky.spells[spell].since_s > best.draft.stops[0].leave_s:
            break
        for opening in sky.openings(spell):
            offer = _offer(ledger, need, dock, opening)
            if offer and (not best or offer.cost < best.cost):
                best = offer
    return best


def _offer(ledger: Ledger, need: Need, dock: int, opening: Opening) -> Offer | None:
    block, battery, fleet = ledger.block, ledger.block.battery, ledger.fleet
    if not (trip := RoundTrip.of(opening.hops, dock, block.place(need))):
        return None
    asked_s, open_s, name = ledger.stay_s(need), ledger.open_s[need], fleet.next_at(dock)
    wanted_s = min(asked_s, trip.stay_s(battery.usable_wh(battery.full_wh)))
    least_s = asked_s if ledger.is_whole(need) else max(1, min(LOOK_S, wanted_s) / 2)
    if wanted_s < least_s:
        return None
    drone, lead_s = fleet[name], trip.out.seconds + HANDOVER_S
    pack, end_s = battery.fullest(drone), min(need.until_s, opening.until_s - trip.home.seconds)

    def ready_s(stay_s: float) -> float:
        return battery.charged_by_s(drone.packs[pack], battery.needed_wh(trip.energy_wh(stay_s)))

    def lasts_s(launch_s: float) -> float:
        return trip.stay_s(battery.usable_wh(battery.charge_at(drone.packs[pack], launch_s)))

    free_s = max(block.now_s, opening.since_s, drone.landed_s + battery.turnaround_s, fleet.lane_free_s)
    launch_s = max(free_s, open_s - lead_s, ready_s(least_s))
    patient_s = ready_s(max(min(LOOK_S, wanted_s), ledger.style.patience * wanted_s))
    # Near the end, a drone waits only until its charge will last for the time that is left.
    gain = battery.charge_wh_s / battery.margin / trip.station_wh_s
    short_s = end_s - launch_s - lead_s - lasts_s(launch_s)
    launch_s = max(launch_s, min(patient_s, launch_s + short_s / (1 + gain)))
    given_s = min(wanted_s, lasts_s(launch_s), end_s - launch_s - lead_s)
    if given_s < least_s - 1e-3:
        return None
    late_s = (launch_s + lead_s - open_s) * (1 if need.is_unbroken else _LATE_LOOK_COST)
    cost = late_s + _SHORTFALL_COST * (trip.seconds + min(asked_s, block.sky.longest_flight_s) - given_s)
    stop = Stop(need, trip.out, launch_s + lead_s + given_s)
    return Offer(
        cost, Draft(dock, name, pack, fleet.lane_for(launch_s), opening, launch_s, (stop,), trip.home)
    )
