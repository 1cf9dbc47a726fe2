import asyncio
import uuid

import pytest

from cgrdqn.agent.leases import Leases
from cgrdqn.errors import ConflictError
from cgrdqn.model.settings import Limits
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones.fleet import Service, SimulatedFleet
from support.running import TOKEN

# Both limits bind in fog, and short flights make the drones take turns.
TIGHT = load_scenario("reference").model_copy(
    update={"limits": Limits(max_active=3, max_power_w=70), "slot_s": 0.4}
)
TIGHT = TIGHT.model_copy(update={"airframe": TIGHT.airframe.model_copy(update={"circle_s": (4, 8)})})


def fly(service, loss, slots, stepped, seed=1, fleet=None):
    name = fleet or uuid.uuid4().hex
    flight = SimulatedFleet(
        World(TIGHT.under("fog", loss), seed), Service(service.url, TOKEN, name), "cgr-dqn"
    )
    asyncio.run(flight.run(slots, stepped=stepped))
    service.http.delete(f"/v1/fleets/{name}")
    return flight.summary().model_copy(update={"fleet": ""})


@pytest.mark.parametrize("stepped", [True, False], ids=["stepped", "live"])
@pytest.mark.parametrize("loss", [0, 0.05, 0.10, 0.15, 0.5])
def test_drones_really_sensing_never_exceed_k_or_the_power_cap(service, loss, stepped):
    run = fly(service, loss, 30, stepped)
    assert 2 <= run.peak_active <= 3
    assert 35 < run.peak_power_w <= 70
    assert run.switches > 3
    assert run.requests_lost / run.requests_sent == pytest.approx(loss, abs=0.08)
    assert run.replies_lost / (run.requests_sent - run.requests_lost) == pytest.approx(loss, abs=0.12)


@pytest.mark.parametrize("stepped", [True, False], ids=["stepped", "live"])
def test_that_check_fails_for_drones_that_hold_until_told(service, monkeypatch, stepped):
    monkeypatch.setattr(
        Leases, "level_at", lambda self, _: [0, *(h.level for h in self._by_slot.values())][-1]
    )
    assert fly(service, 0.5, 50, stepped).peak_active > 3  # Live, it takes a handover that loses its off.


def test_a_stepped_run_repeats_exactly(service):
    assert (
        fly(service, 0.15, 15, True) == fly(service, 0.15, 15, True) != fly(service, 0.15, 15, True, seed=2)
    )


def test_with_everything_lost_nothing_senses_but_all_hover(service):
    run = fly(service, 1, 5, True)
    assert (run.peak_active, run.sensing_wh, run.met_share) == (0, 0, 0)
    assert run.flight_wh == pytest.approx(10 * 200 * 5 * 0.4 / 3600)


def test_the_simulator_will_not_join_a_real_fleet(service):
    real = service.new_fleet()
    before = real.get()
    with pytest.raises(ConflictError, match="not a simulated one"):
        fly(service, 0, 1, True, fleet=real.id)
    assert real.get()["spec"] == before["spec"]
