"""Small changes to who flies where. Retiming then shows what each is worth."""

from collections.abc import Sequence
from random import Random

from cgrdqn.sorties.demand import Need
from cgrdqn.sorties.drafts import Block, Draft, Stop


def without_shortest(drafts: list[Draft]) -> list[Draft]:
    shortest = min(drafts, key=lambda draft: draft.stops[-1].leave_s - draft.arrivals_s[0])
    return [draft for draft in drafts if draft is not shortest]


def changed(block: Block, drafts: list[Draft], rng: Random) -> list[Draft] | None:
    """Return the drafts with one random change, or None if the one that was drawn cannot be made."""
    first, *others = rng.sample(drafts, len(drafts))
    made = rng.choice((_drop_stop, _redirect, _swap_needs, _swap_needs, _hand_over, _repeat))(
        block, first, others, rng
    )
    flyable = [draft for draft in made if draft]
    return others + flyable if len(flyable) == len(made) else None


# Each change returns what replaces `draft`, and takes out of `others` any that it also replaces.
_Made = list[Draft | None]


def _drop_stop(block: Block, draft: Draft, others: list[Draft], rng: Random) -> _Made:
    stops = list(draft.stops)
    del stops[rng.randrange(len(stops))]
    return [_rerouted(block, draft, stops)] if stops else []


def _redirect(block: Block, draft: Draft, others: list[Draft], rng: Random) -> _Made:
    return [_serving(block, draft, rng.choice(block.wanted.needs))]


def _swap_needs(block: Block, draft: Draft, others: list[Draft], rng: Random) -> _Made:
    if not others:
        return [None]
    other = others.pop(min(range(min(4, len(others))), key=lambda at: abs(others[at].land_s - draft.land_s)))
    return [_serving(block, draft, other.stops[-1].need), _serving(block, other, draft.stops[-1].need)]


def _hand_over(block: Block, draft: Draft, others: list[Draft], rng: Random) -> _Made:
    """Give the sortie to another drone, from one of the nearest docks."""
    dock = rng.choice(block.nearest_docks[draft.stops[0].need.station.site][:3])
    moved = draft._replace(dock=dock, drone=rng.choice(list(block.docks[dock])))
    return [_rerouted(block, moved, draft.stops)]


def _repeat(block: Block, draft: Draft, others: list[Draft], rng: Random) -> _Made:
    """Add a sortie to the same place just before or after, by any drone."""
    shift_s = rng.choice((-1, 1)) * (draft.land_s - draft.launch_s) / 2
    if any(stop.need.is_one_look for stop in draft.stops):
        return [None]
    return [
        draft,
        *_hand_over(block, draft.departing([at + shift_s for at in draft.departures_s]), others, rng),
    ]


def _serving(block: Block, draft: Draft, need: Need) -> Draft | None:
    """Return the draft with its last stop made for another need."""
    *stops, last = draft.stops
    is_timely = need.since_s < last.leave_s <= need.until_s
    if not is_timely or need.is_one_look or last.need.is_one_look or any(s.need is need for s in draft.stops):
        return None
    return _rerouted(block, draft, [*stops, last._replace(need=need)])


def _rerouted(block: Block, draft: Draft, stops: Sequence[Stop]) -> Draft | None:
    """Return the draft with these stops, and the hops that they now take."""
    hops, place, station, rerouted = draft.opening.hops, draft.dock, None, list[Stop]()
    for need, _, leave_s in stops:
        hop = hops.between(draft.dock, place, block.place(need))
        if not hop or (
            station and station.site == need.station.site and station.number != need.station.number
        ):
            return None
        rerouted.append(Stop(need, hop, leave_s))
        place, station = block.place(need), need.station
    if not (home := hops.between(draft.dock, place, draft.dock)):
        return None
    launch_s = draft.launch_s + draft.stops[0].hop.seconds - rerouted[0].hop.seconds
    return draft._replace(launch_s=launch_s, stops=tuple(rerouted), home=home)
