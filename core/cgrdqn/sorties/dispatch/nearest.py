"""The plain rule: first come, first served, by the nearest free drone, one site a sortie."""

import heapq

from cgrdqn.sorties.dispatch.ledger import Ledger, Style
from cgrdqn.sorties.dispatch.offers import best_offer
from cgrdqn.sorties.drafts import Block
from cgrdqn.sorties.timing.timetable import Timed


def nearest_free(block: Block) -> Timed:
    """Return the rule's sorties. If no drone can be there in time, the first that can get there goes."""
    ledger, needs = Ledger(block, {}, Style(rationing=False)), block.wanted.needs
    queue = sorted((need.since_s, need.station.number, at) for at, need in enumerate(needs))
    while queue:
        _, number, at = heapq.heappop(queue)
        need = needs[at]
        offers = (best_offer(ledger, need, dock) for dock in block.nearest_docks[need.station.site])
        if drafts := [offer.draft for offer in offers if offer]:
            ledger.take(min(drafts, key=lambda draft: round(draft.arrivals_s[0])))
            if ledger.left_s(need) >= 1:
                heapq.heappush(queue, (ledger.open_s[need], number, at))
    return Timed(ledger.drafts, 0, all(ledger.given_s[need] > need.seconds - 1 for need in needs))
