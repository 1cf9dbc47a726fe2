import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.agent.leases import Leases
from cgrdqn.protocol.reports import Lease, ReportReply


def reply_at(time_s, schedule):
    """What a service with 1 s slots answers at this time."""
    slot, now_ms = int(time_s), int(time_s * 1000)
    leases = [
        Lease(
            slot=s,
            level=schedule[s],
            reason="",
            starts_in_ms=1000 * s - now_ms,
            ends_in_ms=1000 * s + 999 - now_ms,
        )
        for s in (slot, slot + 1)
    ]
    return ReportReply(accepted=True, slot=slot, slot_ms=1000, leases=leases, next_report_in_ms=0)


def test_the_start_counts_from_receipt_and_the_end_from_sending():
    leases = Leases()
    leases.accept(reply_at(0.5, [0, 2]), sent_s=100.4, received_s=100.6)
    assert [leases.level_at(time_s) for time_s in (101.09, 101.11, 101.89, 101.91, 999)] == [0, 2, 2, 0, 0]


def test_it_does_not_blink_between_two_active_slots_but_bridges_at_the_lower_level():
    leases = Leases()
    leases.accept(reply_at(0.5, [3, 1]), sent_s=0.4, received_s=0.6)
    assert [leases.level_at(time_s) for time_s in (0.89, 0.91, 1.0, 1.11)] == [3, 1, 1, 1]


@given(st.integers(0, 10**6))
def test_whatever_the_delays_a_drone_never_runs_above_its_true_slots_level(seed):
    rng, leases, offset_s = np.random.default_rng(seed), Leases(), 1234.5
    schedule, now_s, sensed = rng.integers(4, size=60).tolist(), 0.0, 0
    while now_s < 30:
        there_s, back_s = rng.exponential(rng.choice([0.02, 0.8], 2)).clip(max=5)
        sent_s, now_s = now_s, now_s + there_s + back_s
        leases.accept(reply_at(sent_s + there_s, schedule), sent_s + offset_s, now_s + offset_s)
        for time_s in np.arange(now_s, now_s + 3, 0.013):
            sensed += leases.level_at(time_s + offset_s)
            assert leases.level_at(time_s + offset_s) <= schedule[int(time_s)]
        now_s += rng.random()
    assert sensed
