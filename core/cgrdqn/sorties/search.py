"""The search for a block's sorties: dispatch in several styles, retime, then ruin and recreate."""

from functools import cache
from random import Random

from cgrdqn.sorties.allocation import allocate
from cgrdqn.sorties.dispatch import Dispatcher, Style
from cgrdqn.sorties.drafts import Block, Draft
from cgrdqn.sorties.timing import Timed, retime

_FIRST_STYLES = (
    Style(patience=0.3),
    Style(stagger=True, patience=0.6, detour=0.5),
    Style(rationing=False),
    Style(detour=20, patience=0.8),
)
_STRETCHES = (0.8, 0.9, 1.0, 1.15)
_STOPS_A_TRIAL = 15
"""A trial's fixed cost, in the time that so many stops take."""


def search(block: Block, effort: int) -> Timed:
    """Return the best sorties found. `effort` is about the number of stops to draft, so a run repeats."""
    if not block.wanted.needs:
        return Timed([], 0, True)
    rng, quotas = Random(0), cache(lambda stretch: allocate(block, stretch))
    best, trials, spent = Timed([], 0, False), 0, 0

    def improves(drafts: list[Draft]) -> bool:
        nonlocal best, spent
        spent += _STOPS_A_TRIAL + sum(len(draft.stops) for draft in drafts)
        timed = retime(block, drafts)
        if timed and timed.worth > best.worth + 1e-6:
            best = timed
            return True
        return False

    while trials < 2 or spent < effort:
        kept = []
        if trials < len(_FIRST_STYLES):
            style, stretch = _FIRST_STYLES[trials], 1.0
        elif not best.drafts:
            break
        else:
            style, stretch = _random_style(rng), rng.choice(_STRETCHES)
            if rng.random() < 0.7:
                kept = sorted(best.drafts, key=lambda draft: draft.launch_s)[
                    : rng.randrange(len(best.drafts))
                ]
        trials += 1
        if improves(Dispatcher(block, quotas(stretch), style, rng).run(kept)):
            while spent < effort and improves(_without_shortest(best.drafts)):
                pass
    return best


def _random_style(rng: Random) -> Style:
    return Style(
        patience=rng.choice((1, rng.random())),
        stagger=rng.random() < 0.3,
        rationing=rng.random() < 0.5,
        detour=rng.choice((0, 0.5, 1, 2, 20)),
        loyalty_s=rng.choice((0, 120, 600)),
        noise_s=rng.choice((0, 0, 60, 600)),
    )


def _without_shortest(drafts: list[Draft]) -> list[Draft]:
    shortest = min(drafts, key=lambda draft: draft.stops[-1].leave_s - draft.arrivals_s[0])
    return [draft for draft in drafts if draft is not shortest]
