"""List scheduling by strides: the need that is furthest behind its quota gets the best drone for it."""

import heapq
from collections.abc import Iterable
from random import Random

from cgrdqn.sorties.allocation import Quotas
from cgrdqn.sorties.demand import LOOK_S, Need
from cgrdqn.sorties.dispatch.ledger import LEAST_SHARE, Ledger, Style
from cgrdqn.sorties.dispatch.offers import Offer, best_offer
from cgrdqn.sorties.dispatch.tours import toured
from cgrdqn.sorties.drafts import Block, Draft

_GOLDEN = (5**0.5 - 1) / 2


def dispatch(block: Block, quotas: Quotas, style: Style, rng: Random, kept: Iterable[Draft]) -> list[Draft]:
    """Return the `kept` drafts, which are in order of launch, and as many more as can follow them."""
    ledger = Ledger(block, quotas, style)
    for each in kept:
        ledger.take(each)
    urgent = [need for need in block.wanted.needs if need.station.is_urgent]
    urgent.sort(key=lambda need: -_worth(ledger, need))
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
    return due_s + ledger.style.noise_s * rng.random(), -_worth(ledger, need), rng.random()


def _worth(ledger: Ledger, need: Need) -> float:
    had_s = ledger.station_s[need.station]
    for tier in ledger.block.wanted.tiers[need.station]:
        if (had_s := had_s - tier.seconds) < 0:
            return tier.worth
    return 0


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
    """Cut the first stay of an unbroken watch by a share that differs from each sortie to the next."""
    need, _, leave_s = draft.stops[0]
    if not ledger.style.stagger or not need.is_unbroken or ledger.given_s[need] or leave_s >= need.until_s:
        return draft
    spare_s = 0 if need.is_one_look else max(0, leave_s - draft.arrivals_s[0] - LOOK_S)
    return draft.departing([draft.launch_s, leave_s - spare_s * (len(ledger.drafts) * _GOLDEN % 1)])
