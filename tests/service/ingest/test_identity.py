"""Which process holds a drone's id: twins, restarts, and numbers that go back or jump."""

import random

import pytest

from support.flags import flags_of, on_slots

HUGE = 10**13 - 1


@pytest.fixture
def fleet(service):
    """A fleet with K = 1, whose drone d1 has been heard in boot 100 and is forced on."""
    fleet = service.new_fleet(limits={"max_active": 1}, scheduler="myopic")
    fleet.report("d1", 0, boot=100)
    assert fleet.override("drone", drone="d1", level=3).is_success
    fleet.step()
    return fleet


def drone(fleet):
    return fleet.get("/drones")["drones"][0]


@pytest.mark.parametrize("order", ["fixed", "shuffled"])
@pytest.mark.parametrize(
    ("own", "behind"),
    [("instance", 0), ("instance", 1), ("instance", -9), ("battery", 0), ("battery", 1), ("nothing", 40)],
)
def test_two_processes_with_one_boot_never_hold_the_same_slot(fleet, own, behind, order):
    states = {
        "instance": [{"instance": "a"}, {"instance": "b"}],
        "battery": [{"battery_pct": 80}, {"battery_pct": 70}],
        "nothing": [{}, {}],
    }[own]
    held, turns, shuffle = [set(), set()], [0, 1], random.Random(3).shuffle
    for seq in range(50, 70):
        for twin in turns:
            held[twin] |= on_slots(fleet.report("d1", seq - twin * behind, 100, **states[twin]))
        if order == "shuffled":
            shuffle(turns)
        fleet.step()
    assert not held[0] & held[1]
    assert held[0] | held[1] >= set(range(6, 22))
    assert flags_of(fleet) == {"d1": ["shared_id"]}


@pytest.mark.parametrize("state", [{}, {"instance": "a"}])
def test_a_retry_gets_its_leases_even_in_the_next_slot(fleet, state):
    for seq in range(1, 5):
        fleet.report("d1", seq, 101, **state)
        fleet.step()
    assert on_slots(fleet.report("d1", 5, 101, **state)) == {5, 6}
    assert on_slots(fleet.report("d1", 5, 101, **state)) == {5, 6}
    fleet.step()
    assert on_slots(fleet.report("d1", 5, 101, **state)) == {6, 7}
    fleet.report("d1", 3, 101, **state)  # One late packet.
    assert on_slots(fleet.report("d1", 6, 101, **state)) == {6, 7}
    assert flags_of(fleet) == {}


def test_a_retry_gets_its_lease_while_a_twin_is_about(fleet):
    for seq in (1, 2):
        first = on_slots(fleet.report("d1", seq, 100, load=0.1))
        assert on_slots(fleet.report("d1", seq, 100, load=0.2)) == set()
        assert on_slots(fleet.report("d1", seq, 100, load=0.1)) == first == {seq + 1}
        fleet.step()


@pytest.mark.parametrize("removed", [False, True])
def test_a_later_boot_is_not_leased_the_slots_of_the_earlier(fleet, removed):
    fleet.report("d1", 1, 100)
    fleet.step()
    assert on_slots(fleet.report("d1", 1, 100)) == {2, 3}  # A retry's leases count too.
    if removed:
        fleet.ok("DELETE", "/drones/d1")
    assert on_slots(fleet.report("d1", 1, 101)) == set()
    fleet.step()
    assert on_slots(fleet.report("d1", 2, 101)) == {4}


@pytest.mark.parametrize(
    ("last", "boot", "kind"),
    [((100, 1), 5, "boot_went_back"), ((HUGE, 1), 100, "boot_went_back"), ((100, HUGE), 100, "shared_id")],
)
def test_a_drone_whose_numbers_go_back_gets_in_once_the_higher_are_silent(fleet, last, boot, kind):
    earlier, held, accepted = on_slots(fleet.report("d1", last[1], last[0])), set(), []
    for seq in range(1, 7):
        fleet.step()
        reply = fleet.report("d1", seq, boot)
        held |= on_slots(reply)
        accepted.append(reply["accepted"])
        assert not drone(fleet)["silent"]
        if seq == 2:
            assert flags_of(fleet) == {"d1": [kind]}
    assert accepted == [False, False, True, True, True, True]
    assert held == {4, 5, 6, 7, 8}
    assert not held & earlier


def test_the_link_record_survives_a_boot_that_goes_back(fleet):
    for seq in (1, 2, 4):
        fleet.upload("d1", seq, 100)
    for seq in range(1, 5):
        fleet.report("d1", seq, 5, uploads_sent=2)
        fleet.step()
    assert [fleet.upload("d1", seq, 5)["accepted"] for seq in (3, 4, 4)] == [True, True, False]
    assert not fleet.upload("d1", 5, 100)["accepted"]
    assert fleet.upload("d1", 5, 5)["accepted"]
    fleet.step()
    assert drone(fleet)["delivery"] == pytest.approx(1 - 1 / (7 + 1), abs=0.01)


@pytest.mark.parametrize(("live", "dead"), [(5, 100), (101, 100)])
def test_a_delayed_packet_of_a_dead_boot_displaces_nobody(fleet, live, dead):
    for seq in range(1, 5):
        fleet.report("d1", seq, live)
        fleet.step()
    assert not fleet.report("d1", 9, dead)["accepted"]
    assert len(on_slots(fleet.report("d1", 5, live))) == 2


def test_one_delayed_packet_does_not_displace_a_boot_that_is_out_of_touch(fleet):
    for _ in range(6):
        fleet.step()
    assert not fleet.report("d1", 9, 99)["accepted"]
    assert fleet.report("d1", 1, 100)["accepted"]


def test_the_boots_route_never_issues_a_number_that_reports_refuse(fleet):
    fleet.report("d1", 1, HUGE)
    assert fleet.ok("POST", "/drones/d1/boots")["boot"] < HUGE


@pytest.mark.parametrize("absurd", ["uploads_sent", "seq", "boot"])
@pytest.mark.parametrize("reports_its_count", [True, False])
def test_one_absurd_upload_number_neither_locks_uploads_out_nor_counts_as_loss(
    fleet, absurd, reports_its_count
):
    fleet.upload("d1", 1, 100)
    if absurd == "uploads_sent":
        fleet.report("d1", 1, 100, uploads_sent=HUGE)
    else:
        fleet.upload("d1", **{"seq": 2, "boot": 100} | {absurd: HUGE})
    accepted = []
    for seq in range(2, 9):
        fleet.step()
        fleet.report("d1", seq, 100, uploads_sent=seq * reports_its_count)
        accepted.append(fleet.upload("d1", seq + 1, 100)["accepted"])
    assert all(accepted[0 if reports_its_count else 3 :])
    fleet.step()
    assert drone(fleet)["delivery"] > 0.6
    assert flags_of(fleet) == {"d1": ["upload_numbers"]}


def test_a_drone_that_only_uploads_gets_back_in_after_its_boot_goes_back(service):
    fleet, accepted = service.new_fleet(), []
    fleet.upload("x", 1, boot=100)
    for seq in range(1, 6):
        fleet.step()
        accepted.append(fleet.upload("x", seq, boot=5)["accepted"])
    assert accepted == [False, False, True, True, True]
