import asyncio
import subprocess
import sys
from functools import partial

import httpx
import pytest

from cgrdqn.agent import Agent, Detection, DroneState
from cgrdqn.errors import ConflictError, InputError, NotFoundError
from support.flags import flags_of
from support.running import ROOT, SITE, TOKEN, environment, free_port, process, until

OVERHEAD = DroneState(lat=SITE["lat"], lon=SITE["lon"], battery_pct=80)


class Cuttable(httpx.AsyncHTTPTransport):
    cut = False

    async def handle_async_request(self, request):
        if self.cut:
            raise httpx.ConnectError("cut")
        return await super().handle_async_request(request)


def test_a_drone_senses_while_leased_goes_off_when_cut_off_and_comes_back(service):
    fleet, link = service.new_fleet(stepped=False, slot_s=0.4), Cuttable()

    async def fly():
        levels = asyncio.Queue()

        async def becomes(on):
            while bool(await levels.get()) != on:
                pass

        async with asyncio.timeout(60), Agent(service.url, fleet.id, "d1", TOKEN, transport=link) as agent:
            flight = asyncio.create_task(agent.run(lambda: OVERHEAD, levels.put_nowait))
            await becomes(on=True)
            assert await agent.upload(
                [Detection(lat=SITE["lat"], lon=SITE["lon"], modality="rgb", confidence=1)]
            )
            link.cut = True
            await becomes(on=False)
            link.cut = False
            await becomes(on=True)
            flight.cancel()
            await becomes(on=False)

    asyncio.run(fly())
    assert fleet.get("/sites")["sites"][0]["last_count"]["vehicles"] == 1
    fleet.ok("DELETE", "")


@pytest.mark.parametrize(("token", "error"), [("wrong", InputError), (TOKEN, NotFoundError)])
def test_a_refusal_ends_the_run_with_the_sensors_off(service, token, error):
    levels = []

    async def fly():
        async with Agent(service.url, "nowhere", "d1", token) as agent:
            await agent.run(lambda: OVERHEAD, levels.append)

    with pytest.raises(error, match="refused"):
        asyncio.run(fly())
    assert set(levels) == {0}


def test_no_service_means_no_lease_and_no_error():
    async def report():
        async with Agent(f"http://127.0.0.1:{free_port()}", "f", "d1", TOKEN) as agent:
            return await agent.report(OVERHEAD), await agent.upload([]), agent.level

    assert asyncio.run(report()) == (None, False, 0)


def test_a_restarted_agent_is_heard_although_its_numbers_start_again(service):
    fleet = service.new_fleet()

    async def boot_and_report(times):
        async with Agent(service.url, fleet.id, "d1", TOKEN, min_timeout_s=30) as agent:
            return [(await agent.report(OVERHEAD)).accepted for _ in range(times)]

    assert asyncio.run(boot_and_report(3)) + asyncio.run(boot_and_report(1)) == [True] * 4


def test_of_two_agents_under_one_id_the_earlier_is_told_to_stop(service):
    fleet = service.new_fleet()

    async def both():
        connect = partial(Agent, service.url, fleet.id, "d1", TOKEN, min_timeout_s=30)
        async with connect() as earlier, connect() as later:
            await earlier.report(OVERHEAD)
            await later.report(OVERHEAD)
            await earlier.report(OVERHEAD)

    with pytest.raises(ConflictError, match="under this drone's id"):
        asyncio.run(both())
    fleet.step()
    assert fleet.report("d1", 9, boot=1)["leases"] == []


def test_the_example_drone_gets_switched_on(service):
    fleet = service.new_fleet(stepped=False, slot_s=0.4)
    command = [sys.executable, ROOT / "examples/drone.py", service.url, fleet.id]
    with process(command, env=environment(CGRDQN_TOKEN=TOKEN), stdout=subprocess.DEVNULL):
        until(lambda: fleet.get("/sites")["sites"][0]["last_count"])
        until(lambda: fleet.get("/drones")["drones"][0]["report"]["level"])
    fleet.ok("DELETE", "")


def test_importing_the_agent_loads_nothing_heavy():
    code = "import sys, cgrdqn.agent; sys.exit(any(m in sys.modules for m in ('numpy', 'fastapi', 'redis')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_of_two_agents_with_one_boot_number_one_is_leased_and_the_other_stands_by(service):
    fleet = service.new_fleet(limits={"max_active": 1})
    fleet.report("d1", 1, boot=9 * 10**12)  # Ahead of the clock, so that both are issued the next number.

    class Together(httpx.AsyncHTTPTransport):
        booted = asyncio.Barrier(2)

        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            if request.url.path.endswith("/boots"):
                await self.booted.wait()
            return response

    async def both():
        connect = partial(Agent, service.url, fleet.id, "d1", TOKEN, min_timeout_s=30)
        async with connect(transport=Together()) as one, connect(transport=Together()) as other:
            for _ in range(4):
                fleet.step()
                replies = await asyncio.gather(one.report(OVERHEAD), other.report(OVERHEAD))
                assert sorted(reply.contested for reply in replies) == [False, True]
            assert sorted(len(reply.leases) for reply in replies) == [0, 2]
            waiting = one if replies[0].contested else other
            assert not await waiting.upload([])
            for _ in range(3):
                fleet.step()
                reply = await waiting.report(OVERHEAD)
            assert (len(reply.leases), await waiting.upload([])) == (2, True)

    asyncio.run(both())
    assert flags_of(fleet) == {"d1": ["shared_id"]}


def test_a_new_agent_waits_out_a_boot_number_that_none_can_exceed(service):
    fleet = service.new_fleet()
    fleet.report("d1", 1, boot=10**13 - 1)

    async def fly():
        async with Agent(service.url, fleet.id, "d1", TOKEN, min_timeout_s=30) as agent:
            return [fleet.step() and (await agent.report(OVERHEAD)).accepted for _ in range(4)]

    assert asyncio.run(fly()) == [False, False, True, True]
