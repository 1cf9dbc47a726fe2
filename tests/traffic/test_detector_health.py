import pytest

from cgrdqn.traffic.detector_health import health, with_scores
from cgrdqn.traffic.fusion_state import FusionState


def test_a_large_fleet_is_followed_by_a_panel_that_renews_itself():
    panel = with_scores({}, {f"old{n}": (0.9, 5) for n in range(1_000)}, 0)
    assert len(panel) == 32
    for time_s in range(1_000, 3_000, 10):
        score = 0.8 if time_s < 2_700 else 0.4
        panel = with_scores(panel, {f"new{n}": (score, 50) for n in range(1_000)}, time_s)
    assert set(panel) == {f"new{n}" for n in range(32)}
    assert health(panel, 3_000, quorum=2) == pytest.approx(0.44 / 0.74 / 0.9, abs=0.03)


def test_the_state_of_0_2_opens():
    fusion = FusionState.model_validate_json(
        '{"version": 7, "sites": {"market": [[18000, 30, 100], [18000, 30, 0]]},'
        ' "confidence": {"rgb": [[30, 100, 100], [900, 1000, 100]]}, "last_slot": 50}'
    )
    assert (fusion.version, fusion.last_slot) == (7, 50)
    assert fusion.detector_health("rgb", 100) == 1
