"""Drafting a block: each site's first drone, and those that join it in poor weather."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from cgrdqn.model.survey import Span
from cgrdqn.sorties.demand import Demand, Wanted
from cgrdqn.sorties.drafts import Block, Draft
from cgrdqn.sorties.spans import length_s, merged, within
from cgrdqn.sorties.timing.timetable import Timed

Drafter = Callable[[Block], Timed]


def draft_teams(block: Block, demand: Demand, period: Span, drafter: Drafter) -> tuple[Block, Timed]:
    """Return the block with the further drones' needs added, and its drafts."""
    if not all(need.is_unbroken for need in block.wanted.needs):
        return _draft_looks(block, demand, period, drafter)
    throughout = [
        (site, span)
        for site, asks in enumerate(demand.asks)
        for ask in asks
        for span in within(ask.spans, *period)
        if ask.seconds >= length_s(ask.spans)
    ]
    further = demand.further_drones(throughout, *period)
    joint = _also(block, further)
    together = drafter(joint)
    if not further.needs:
        return joint, together
    watched_s = _watched_s(together, period)
    if watched_s > sum(need.seconds for need in block.wanted.needs) - 1:
        return joint, together
    # A drone that joins a site must not take the charge that another site's only drone needs.
    apart = _draft_looks(block, demand, period, drafter)
    return apart if _watched_s(apart[1], period) > watched_s + 1 else (joint, together)


def _watched_s(timed: Timed, period: Span) -> float:
    """Return the site-time in which some drone is counted on."""
    by_site = defaultdict(list)
    for site, span in (look for draft in timed.drafts for look in looks(draft)):
        by_site[site].append(span)
    return sum(length_s(within(merged(spans), *period)) for spans in by_site.values())


def _draft_looks(block: Block, demand: Demand, period: Span, drafter: Drafter) -> tuple[Block, Timed]:
    """Draft looks with as small a part of the fleet as will do, so that the rest can join them."""
    for parts in range(demand.largest_crew(*period), 0, -1):
        team = [dict(list(drones.items())[::parts]) for drones in block.docks]
        first = _whole_looks_first(replace(block, docks=team, lanes_s=block.lanes_s[::parts]), drafter)
        if first.is_complete:
            break
    drafts = [draft._replace(lane=draft.lane * parts) for draft in first.drafts]
    busy, taken = {draft.drone for draft in drafts}, {draft.lane for draft in drafts}
    lanes = [lane for lane in range(len(block.lanes_s)) if lane not in taken]
    further = demand.further_drones((look for draft in drafts for look in looks(draft)), *period)
    if further.needs and (lanes or not block.lanes_s):
        spares = [{name: each for name, each in drones.items() if name not in busy} for drones in block.docks]
        joining = drafter(
            replace(block, wanted=further, docks=spares, lanes_s=[block.lanes_s[at] for at in lanes])
        )
        drafts += (draft._replace(lane=lanes[draft.lane] if lanes else 0) for draft in joining.drafts)
    return _also(block, further), first._replace(drafts=drafts)


def looks(draft: Draft) -> list[tuple[int, Span]]:
    """Return each site that a draft visits, with the time in which it is counted on there."""
    stops = zip(draft.stops, draft.departures_s, strict=False)
    return [(stop.need.station.site, (set_off_s + stop.lead_s, stop.leave_s)) for stop, set_off_s in stops]


def _whole_looks_first(block: Block, drafter: Drafter) -> Timed:
    """Draft one whole look for each site that asks for one, and cut looks short only if that fails."""
    needs = block.wanted.needs
    if any(need.is_one_look and need.may_be_cut for need in needs):
        whole = [replace(need, may_be_cut=False) for need in needs]
        timed = drafter(replace(block, wanted=Wanted(whole, block.wanted.tiers)))
        if timed.is_complete:
            return timed
    return drafter(block)


def _also(block: Block, more: Wanted) -> Block:
    return replace(block, wanted=Wanted(block.wanted.needs + more.needs, block.wanted.tiers | more.tiers))
