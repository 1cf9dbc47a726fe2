"""Growing a sortie into a tour of several sites."""

from itertools import islice

from cgrdqn.sorties.demand import LOOK_S, Need
from cgrdqn.sorties.dispatch.ledger import Ledger
from cgrdqn.sorties.dispatch.offers import Offer
from cgrdqn.sorties.drafts import HANDOVER_S, Draft, Stop

_OFFERS_WEIGHED = 12


def toured(ledger: Ledger, draft: Draft) -> Draft:
    """Return the draft with further stops, for as long as its battery lasts and they pay."""
    battery, pack = ledger.block.battery, ledger.fleet[draft.drone].packs[draft.pack]
    usable_wh = battery.usable_wh(battery.charge_at(pack, draft.launch_s))
    while (spare_wh := usable_wh - draft.energy_wh) > LOOK_S / 4 * draft.opening.hops.station_wh_s:
        near = ledger.block.nearest_sites[draft.stops[-1].need.station.site]
        needs = (need for site in near for need in ledger.at_site[site] if _may_follow(ledger, draft, need))
        offers = filter(None, (_extended(ledger, draft, need, spare_wh) for need in needs))
        if not (best := min(islice(offers, _OFFERS_WEIGHED), key=lambda offer: offer.cost, default=None)):
            break
        draft = best.draft
    return draft


def _may_follow(ledger: Ledger, draft: Draft, need: Need) -> bool:
    last = draft.stops[-1]
    if need.until_s <= last.leave_s or ledger.open_s[need] > last.leave_s + LOOK_S or ledger.left_s(need) < 1:
        return False
    here, there = last.need.station, need.station
    changes_role = here.site == there.site and here.number != there.number
    return not changes_role and all(stop.need is not need for stop in draft.stops)


def _extended(ledger: Ledger, draft: Draft, need: Need, spare_wh: float) -> Offer | None:
    block, last, hops = ledger.block, draft.stops[-1], draft.opening.hops
    hop = hops.between(draft.dock, block.place(last.need), block.place(need))
    home = hops.between(draft.dock, block.place(need), draft.dock)
    if not (hop and home):
        return None
    asked_s = ledger.stay_s(need)
    from_s = max(last.leave_s + Stop(need, hop, 0).lead_s, ledger.open_s[need])
    lasts_s = (spare_wh + draft.home.energy_wh - hop.energy_wh - home.energy_wh) / hops.station_wh_s
    spent_s = last.leave_s + hop.seconds + lasts_s
    leave_s = min(from_s + asked_s, spent_s, need.until_s, draft.opening.until_s - home.seconds)
    if leave_s - from_s < max(1, asked_s if ledger.is_whole(need) else min(LOOK_S / 2, asked_s)) - 1e-3:
        return None
    detour_s = from_s - last.leave_s + home.seconds - draft.home.seconds
    transit_alone = (2 * home.seconds + HANDOVER_S) / min(asked_s, block.sky.longest_flight_s)
    cost = detour_s / (leave_s - from_s) / transit_alone
    if ledger.is_starving(need) and ledger.style.detour:
        cost = -1 / (1 + cost)  # Below that of any site that has had a look.
    elif cost > ledger.style.detour:
        return None
    cost += ledger.style.detour * ledger.given_s[need] / (need.seconds * ledger.share[need.station])
    return Offer(cost, draft._replace(stops=(*draft.stops, Stop(need, hop, leave_s)), home=home))
