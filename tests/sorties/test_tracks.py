"""The closed form for when two moves clash, against sampling."""

from random import Random

import numpy as np
import pytest

from cgrdqn.sorties.separation.tracks import TOLERANCE_S, Move, clash


def test_a_clash_spans_the_lags_at_which_sampled_moves_come_too_close():
    rng, along, clashes = Random(0), np.linspace(0, 1, 300), 0
    for _ in range(100):
        ends = [complex(rng.uniform(0, 60), rng.uniform(0, 60)) for _ in range(4)]
        a, b = Move(ends[0], rng.choice(ends[:2]), 0, 0, 2, 9), Move(*ends[2:], 0, 0, 1, 5)
        at_a, at_b = (move.start + along * (move.end - move.start) for move in (a, b))
        lags_s = ((1 + 4 * along) - (2 + 7 * along)[:, None])[abs(at_a[:, None] - at_b) < 10.1]
        expected = (lags_s.min() - TOLERANCE_S, lags_s.max() + TOLERANCE_S) if len(lags_s) else None
        assert clash(a, b) == pytest.approx(expected, abs=0.1)
        clashes += bool(expected)
    assert 20 < clashes < 80
