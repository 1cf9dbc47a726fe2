import asyncio
import uuid
from contextlib import aclosing
from dataclasses import replace

import pytest

from cgrdqn.agent.leases import Leases
from cgrdqn.client.http import Connection
from cgrdqn.errors import ConflictError
from cgrdqn.model.settings import Limits
from cgrdqn.world.scenario import load_scenario
from cgrdqn.world.world import World
from cgrdqn_drones.centre import Service
from cgrdqn_drones.counts import Counts
from cgrdqn_drones.fleet import SimulatedFleet
from support.running import TOKEN
from support.virtual_time import VirtualTimeLoop, VirtualTimeService

# Both limits bind in fog, and short flights make the drones take turns.
TIGHT = load_scenario("reference").model_copy(
    update={"limits": Limits(max_active=3, max_power_w=70), "slot_s": 0.4}
)
TIGHT = TIGHT.model_copy(update={"airframe": TIGHT.airframe.model_copy(update={"circle_s": (4, 8)})})


def fly(service, loss, slots, mode, seed=1, fleet=None):
    """Drones run `Agent.run` in the modes "virtual" and "real time", and are called in turn in "stepped"."""
    world, name = World(TIGHT.under("fog", loss), seed), fleet or uuid.uuid4().hex
    with asyncio.Runner(loop_factory=VirtualTimeLoop if mode == "virtual" else None) as runner:
        target, clock = Service(service.url, TOKEN, name), runner.get_loop().time
        if mode == "virtual":
            target = replace(
                target, transport=VirtualTimeService(service, name, TIGHT.slot_s, clock).transport
            )
        flight = SimulatedFleet(world, target, "cgr-dqn", clock=clock)
        runner.run(flight.run(slots, stepped=mode == "stepped"))
    service.http.delete(f"/v1/fleets/{name}")
    return flight.summary().model_copy(update={"fleet": ""})


@pytest.mark.parametrize("mode", ["stepped", "virtual"])
@pytest.mark.parametrize("loss", [0, 0.05, 0.10, 0.15, 0.5])
def test_drones_really_sensing_never_exceed_k_or_the_power_cap(service, loss, mode):
    run = fly(service, loss, 30, mode)
    assert 2 <= run.peak_active <= 3
    assert 35 < run.peak_power_w <= 70
    assert run.switches > 3
    assert run.requests_lost / run.requests_sent == pytest.approx(loss, abs=0.08)
    assert run.replies_lost / (run.requests_sent - run.requests_lost) == pytest.approx(loss, abs=0.12)


@pytest.mark.patient
@pytest.mark.trial
def test_k_and_the_power_cap_hold_in_real_time_too(service):
    run = fly(service, 0.15, 30, "real time")
    assert run.slots == 30
    assert run.peak_active <= 3
    assert run.peak_power_w <= 70


@pytest.mark.parametrize("mode", ["stepped", "virtual"])
@pytest.mark.trial
def test_that_check_fails_for_drones_that_hold_until_told(service, monkeypatch, mode):
    leased = fly(service, 0.5, 50, mode)
    assert leased.peak_active <= 3
    assert leased.peak_power_w <= 70
    monkeypatch.setattr(
        Leases, "level_at", lambda self, _: [0, *(h.level for h in self._by_slot.values())][-1]
    )
    assert fly(service, 0.5, 50, mode).peak_active > 3


@pytest.mark.parametrize("mode", ["stepped", "virtual"])
@pytest.mark.trial
def test_a_run_repeats_exactly(service, mode):
    assert (
        fly(service, 0.15, 15, mode) == fly(service, 0.15, 15, mode) != fly(service, 0.15, 15, mode, seed=2)
    )


def test_with_everything_lost_nothing_senses_but_all_hover(service):
    run = fly(service, 1, 5, "stepped")
    assert (run.peak_active, run.sensing_wh, run.met_share) == (0, 0, 0)
    assert run.flight_wh == pytest.approx(10 * 200 * 5 * 0.4 / 3600)


def test_the_simulator_will_not_join_a_real_fleet(service):
    real = service.new_fleet()
    before = real.get()
    with pytest.raises(ConflictError, match="not a simulated one"):
        fly(service, 0, 1, "stepped", fleet=real.id)
    assert real.get()["spec"] == before["spec"]


def test_every_watch_reaches_the_service_over_a_lossy_link_and_is_counted(service):
    world, name = World(load_scenario("reference").under("day", 0.15), 1), uuid.uuid4().hex
    flight = SimulatedFleet(world, Service(service.url, TOKEN, name), "cgr-dqn")

    async def count():
        await flight.run(60, stepped=True)
        for _ in range(16):  # A stepped fleet's watches gather for 30 s.
            service.http.post(f"/v1/fleets/{name}/step").raise_for_status()
        async with aclosing(Connection(service.url, TOKEN)) as connection:
            counts = Counts(world, connection, name)
            await counts.fetch()
        return counts

    counts = asyncio.run(count())
    bins = service.http.get(f"/v1/fleets/{name}/counts").json()["bins"]
    service.http.delete(f"/v1/fleets/{name}")
    assert sum(each["watched_s"] for each in bins) == pytest.approx(120, abs=0.01)
    assert counts.passed() > 25
    assert counts.counted == pytest.approx(counts.passed(), abs=3)
