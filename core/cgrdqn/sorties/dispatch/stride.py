"""List scheduling by strides: the need that is furthest behind its quota gets the best drone for it."""

import heapq
from collections.abc import Iterable
from random import Random

from cgrdqn.sorties.allocation import Quotas
from cgrdqn.sorties.demand import Need
from cgrdqn.sorties.dispatch.ledger import LEAST_SHARE, Ledger, Style
from cgrdqn.sorties.dispatch.offers import Offer, best_offer
from cgrdqn.sorties.dispatch.tours import toured
from cgrdqn.sorties.drafts import Block, Draft


def dispatch(block: Block, quotas: Quotas, style: Style, rng: Random, kept: Iterable[Draft]) -> list[Draft]:
    """Return the `kept` drafts, which are in order of launch, and as many more as can follow them."""
    ledger = Ledger(block, quotas, style)
    for each in kept:
        ledger.take(each)
    urgent = [need for need in block.wanted.needs if need.station.is_urgent]
    urgent.sort(key=lambda need: -ledger.worth(need))
    queue = [(_rank(ledger, need, rng), at, 0.0, need) for at, need in enumerate(block.wanted.needs)]
    heapq.heapify(queue)
    while queue:
        _, at, had_s, need = heapq.heappop(queue)
        if had_s == ledger.station_s[need.station]:  # Otherwise it has been served since it was ranked.
            if not (draft := _best_draft(ledger, need, rng)):
                continue
            ledger.take(_more_urgent(ledger, urgent, draft, rng) or draft)
        heapq.heappush(queue, (_rank(ledger, need, rng), at, ledger.station_s[need.station], need))
    return ledger.drafts


def _rank(ledger: Ledger, need: Need, rng: Random) -> tuple[float, float, float]:
    """Return a need's place in the queue: when it is due, then what its next second is worth, then luck."""
    share, span_s = ledger.share[need.station], need.until_s - need.since_s
    due_s = max(ledger.open_s[need], need.since_s + span_s * ledger.given_s[need] / (need.seconds * share))
    if share <= LEAST_SHARE:
        due_s += span_s
    return due_s + ledger.style.noise_s * rng.random(), -ledger.worth(need), rng.random()


def _more_urgent(ledger: Ledger, urgent: list[Need], draft: Draft, rng: Random) -> Draft | None:
    """Return a sortie to an incident that `draft` might leave without a drone."""
    busy_until_s = draft.land_s + ledger.style.foresight * ledger.block.battery.recharge_s
    for need in urgent:
        if need is draft.stops[0].need:
            break
        if ledger.open_s[need] < busy_until_s and (instead := _best_draft(ledger, need, rng)):
            return instead
    return None


def _best_draft(ledger: Ledger, need: Need, rng: Random) -> Draft | None:
    if ledger.left_s(need) < 1:
        return None
    style, quotas, best = ledger.style, ledger.quotas[need.station], None
    for dock in ledger.block.nearest_docks[need.station.site]:
        extra = style.loyalty_s * (quotas.get(dock, 0) < 1) + style.noise_s * rng.random()
        if best and extra >= best.cost:
            continue
        offer = best_offer(ledger, need, dock)
        if offer and (not best or offer.cost + extra < best.cost):
            best = Offer(offer.cost + extra, offer.draft)
    return best and toured(ledger, _staggered(ledger, best.draft))


def _staggered(ledger: Ledger, draft: Draft) -> Draft:
    """Cut the first stay of an unbroken watch to its share, so that a dock's reliefs fall due evenly."""
    need, _, leave_s = stop = draft.stops[0]
    if need not in ledger.first_stays or ledger.given_s[need] or leave_s >= need.until_s:
        return draft
    from_s = draft.launch_s + stop.lead_s
    return draft.departing([draft.launch_s, from_s + max(1, ledger.first_stays[need] * (leave_s - from_s))])
