"""The search for a block's sorties: dispatch in several styles, retime, then improve by local search."""

from functools import cache
from random import Random

from cgrdqn.sorties.allocation import allocate
from cgrdqn.sorties.changes import changed, without_shortest
from cgrdqn.sorties.dispatch.ledger import Style
from cgrdqn.sorties.dispatch.stride import dispatch
from cgrdqn.sorties.drafts import Block, Draft
from cgrdqn.sorties.timing.retiming import retime
from cgrdqn.sorties.timing.timetable import Timed

_FIRST_STYLES = (
    Style(stagger=True, detour=0),
    Style(patience=0.3, foresight=0.3, loyalty_s=0),
    Style(rationing=False, detour=0),
    Style(detour=20, patience=0.8),
)
_STRETCHES = (0.8, 0.9, 1.0, 1.15)
_LEAST_STYLES = 2
_EXPLORING = 0.3
"""The share of the effort that goes on whole dispatches, before small changes begin."""
_REBUILDING = 0.15
"""After that, the share of trials that dispatch the end of the plan afresh."""
_EVEN = 1e-6
_STOPS_A_TRIAL = 15
"""A trial's fixed cost, in the time that so many stops take."""


def search(block: Block, effort: int) -> Timed:
    """Return the best sorties found. `effort` is about the number of stops to retime, so a run repeats."""
    if not block.wanted.needs:
        return Timed([], 0, True)
    run, rng = _Search(block, effort), Random(0)
    for number, style in enumerate(_FIRST_STYLES):
        if number < _LEAST_STYLES or run.effort > 0:
            run.dispatch(style, 1, [], rng)
    while run.effort > 0 and (drafts := run.best.drafts):
        is_exploring = run.effort > (1 - _EXPLORING) * effort
        if is_exploring or rng.random() < _REBUILDING:
            in_order = sorted(drafts, key=lambda draft: draft.launch_s)
            kept = in_order[: rng.randint(0, len(drafts))] if not is_exploring or rng.random() < 0.3 else []
            run.dispatch(_random_style(rng), rng.choice(_STRETCHES), kept, rng)
        elif (drafts_changed := changed(block, drafts, rng)) is not None:
            run.improves(drafts_changed)
    return run.best


class _Search:
    def __init__(self, block: Block, effort: int) -> None:
        self._block, self._quotas = block, cache(lambda stretch: allocate(block, stretch))
        self.best, self.effort = Timed([], 0, False), effort

    def dispatch(self, style: Style, stretch: float, kept: list[Draft], rng: Random) -> None:
        """Try a dispatch that follows on from `kept`, and if it is the best so far, shed sorties from it."""
        is_better = self.improves(dispatch(self._block, self._quotas(stretch), style, rng, kept))
        while is_better and self.effort > 0 and self.best.drafts:
            is_better = self.improves(without_shortest(self.best.drafts))

    def improves(self, drafts: list[Draft]) -> bool:
        """Retime some drafts, and keep them if they are better. Return whether they are."""
        self.effort -= _STOPS_A_TRIAL + sum(len(draft.stops) for draft in drafts)
        timed, best = retime(self._block, drafts), self.best
        # No saving of energy makes up for a break.
        if not timed or (timed.is_complete, timed.worth) < (best.is_complete, best.worth + _EVEN):
            return False
        self.best = timed
        return True


def _random_style(rng: Random) -> Style:
    return Style(
        patience=rng.choice((1, rng.random())),
        stagger=rng.random() < 0.3,
        rationing=rng.random() < 0.5,
        detour=rng.choice((0, 0.5, 1, 2, 20)),
        loyalty_s=rng.choice((0, 120, 600)),
        foresight=rng.random(),
        noise_s=rng.choice((0, 0, 60, 600)),
    )
