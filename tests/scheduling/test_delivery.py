"""Track records: when a drone is benched, tried again and cleared."""

from dataclasses import replace

import numpy as np
import pytest

from cgrdqn.model.record import Fault, TrackRecord
from cgrdqn.scheduling.delivery import NO_REPORT, Deliveries, updated_record
from cgrdqn.scheduling.explain import explain
from cgrdqn.scheduling.margin import Margin
from cgrdqn.world.episode import Episode
from cgrdqn.world.scenario import Scenario

PLACE = {"lat": 52, "lon": 13}
FOUR = Scenario(
    format=1,
    name="four",
    sites=[{"id": "s", **PLACE}],
    drones=[{"id": f"d{n}", **PLACE, "battery_pct": 100, "unit_power_w": 7 + n} for n in range(4)],
    airframe={"circle_radius_m": 0},
    sensing={"fidelity": (0.2, 0.3, 1), "warmup_factor": 1, "load_penalty": 0},
).under("day", 0)


def slot(commanded=3, reported=3, uploaded=True, on_board=False, shadowed=False):
    return Deliveries(*(np.array([value]) for value in (commanded, reported, uploaded, on_board, shadowed)))


def slots_until_faulty(each, sent=0, loss=0):
    record = TrackRecord.blank(1)
    for number in range(1, 50):
        chances = np.array([(1 - (1 - loss) ** 2) ** 4]), np.array([loss])
        record = updated_record(record, each, np.array([[sent, sent]]), *chances, np.zeros((1, 2)), 2)
        if record.fault[0]:
            return number, Fault(int(record.fault[0]))
    return None


@pytest.mark.parametrize(
    ("each", "verdict"),
    [
        (slot(), None),
        (slot(reported=0, uploaded=False), (3, Fault.NOT_RUNNING)),
        (slot(reported=1), (3, Fault.NOT_RUNNING)),
        (slot(uploaded=False), (3, Fault.NO_UPLOADS)),
        (slot(uploaded=False, on_board=True), None),
        (slot(reported=0, uploaded=False, on_board=True), (3, Fault.NOT_RUNNING)),
        (slot(reported=0, uploaded=False, shadowed=True), None),
        (slot(reported=0), None),
        (slot(reported=NO_REPORT, uploaded=False), None),
        (slot(commanded=0, reported=0, uploaded=False), None),
    ],
)
def test_what_counts_as_a_fault(each, verdict):
    assert slots_until_faulty(each) == verdict


def test_a_lossy_link_earns_more_patience():
    assert slots_until_faulty(slot(reported=0, uploaded=False), loss=0.5)[0] == 9  # 0.316 ** 9 < 1e-4
    assert slots_until_faulty(slot(1, 1, uploaded=False), sent=1, loss=0.2)[0] == 6


def test_dark_slots_in_a_burst_that_also_loses_reports_are_no_fault():
    dark, unheard = slot(reported=0, uploaded=False), slot(reported=NO_REPORT, uploaded=False)
    record, none = TrackRecord.blank(1), np.zeros((1, 2))
    for each in [dark, dark, unheard, dark, dark, dark, unheard, dark]:
        record = updated_record(record, each, none, np.zeros(1), np.zeros(1), none, 2)
        assert not record.fault[0]


def fly(episode, slots):
    results = [episode.step(Margin().decide(episode.state)) for _ in range(slots)]
    return np.array([result.levels for result in results]), np.array(
        [result.outcome.met[0] for result in results]
    )


def with_dead(episode, drones):
    trouble = episode.world.trouble
    episode.world.trouble = replace(trouble, dead=np.isin(np.arange(4), drones), unnoticed=np.ones(4, bool))


def test_a_dead_payload_is_relieved_tried_at_growing_intervals_and_cleared_once_it_works():
    episode = Episode(FOUR, 0)
    assert fly(episode, 10)[0][-1].tolist() == [3, 0, 0, 0]
    with_dead(episode, [0])
    levels, met = fly(episode, 60)
    assert met.tolist() == [False] * 4 + [True] * 56
    assert np.flatnonzero(levels[:, 0]).tolist() == [0, 1, 2, 3, 19, 20, 51, 52]
    command = explain(episode.state, Margin().decide(episode.state), "margin").commands[0]
    assert (command.reason, "no usable upload has been arriving" in command.detail) == ("faulty", True)
    with_dead(episode, [])
    assert fly(episode, 60)[1].all()
    assert not episode.state.drones.record.fault.any()


def test_a_trial_never_passes_k_and_a_drone_that_gets_none_is_not_benched_for_good():
    episode = Episode(FOUR.with_limits(max_active=1), 0)
    with_dead(episode, [0])
    levels, _ = fly(episode, 40)
    assert (np.count_nonzero(levels, axis=1).max(), episode.state.eligible[0]) == (1, False)
    with_dead(episode, [])
    assert fly(episode, 15)[0][-1].tolist() == [3, 0, 0, 0]


def test_a_drone_that_is_away_recharging_is_named_from_where_it_last_sensed():
    episode = Episode(FOUR.model_copy(update={"drones": FOUR.drones[:2]}).under("fog"), 0)
    fly(episode, 5)
    episode.world.battery_pct[1] = 0
    fly(episode, 1)
    episode.world.battery_pct[1] = 100  # It has left, and only that now keeps it from the site.
    fly(episode, 5)
    site = explain(episode.state, Margin().decide(episode.state), "margin").sites[0]
    assert (site.cause, site.detail) == ("drone_unavailable", "d1 is missing: its position is unknown")
