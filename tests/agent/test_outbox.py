import asyncio
import json

import httpx
import pytest

from cgrdqn.agent import Agent, DroneState, Track, Watch, outbox
from cgrdqn.errors import InputError
from support.virtual_time import VirtualTimeLoop

FOOTPRINT = ((52.0, 13.0), (52.0, 13.1), (52.1, 13.0))
EPOCH_S = -1_000.25


def watch_of(points=0):
    tracks = [Track(id=number, points=((0, 52, 13),) * 100) for number in range(points // 100)]
    return Watch(duration_s=2, footprint=FOOTPRINT, tracks=tracks)


class Service:
    """Leases every drone on a 2 s slot, 20 ms away, and treats tracks as `tracks` says."""

    def __init__(self, tracks):
        self.tracks, self.reports_s, self.sent, self.kept = tracks, [], [], {}

    async def __call__(self, request):
        loop, route = asyncio.get_running_loop(), request.url.path.rsplit("/", 1)[1]
        await asyncio.sleep(0.02)
        slot, into_ms = divmod(int((loop.time() - EPOCH_S) * 1000), 2_000)
        reply = {"boot": 7}
        if route == "reports":
            self.reports_s.append(loop.time())
            lease = {"slot": slot, "level": 1, "reason": "needed"}
            lease |= {"starts_in_ms": -into_ms, "ends_in_ms": 1_999 - into_ms}
            reply = {"accepted": True, "slot": slot, "slot_ms": 2_000, "leases": [lease]}
            reply["next_report_in_ms"] = 3_000 - into_ms
        if route == "tracks":
            self.sent.append(watches := json.loads(request.content)["watches"])
            outcome, timeout_s = self.tracks(loop.time()), request.extensions["timeout"]["read"]
            if isinstance(outcome, int):
                return httpx.Response(outcome)
            await asyncio.sleep(min(outcome, timeout_s))
            if outcome > timeout_s:
                raise httpx.ReadTimeout("lost")
            self.kept |= {watch["seq"]: watch for watch in watches}
            reply = {"accepted": len(watches)}
        await asyncio.sleep(0.02)
        return httpx.Response(200, json=reply)


def fly(tracks, watches, then_s=120, points=0):
    """Queue a watch every 2 s, from when the agent starts. Return the service and the agent."""
    service, watch = Service(tracks), watch_of(points)

    async def flight():
        link, clock = httpx.MockTransport(service), asyncio.get_running_loop().time
        async with Agent("http://service", "f", "d", "t", transport=link, clock=clock) as agent:
            running = asyncio.create_task(agent.run(DroneState, lambda _: None))
            for _ in range(watches):
                agent.upload_tracks(watch, age_s=0.5)
                await asyncio.sleep(2)
            await asyncio.sleep(then_s)
            assert not running.done()
            running.cancel()
            return agent

    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return service, runner.run(flight())


@pytest.mark.parametrize("failure", [503, 429, 1e9])
def test_watches_outlast_an_outage_unchanged_and_delay_no_report(failure):
    service, agent = fly(lambda now_s: failure if now_s < 200 else 0.0, watches=110)
    assert (list(service.kept), len(agent.outbox), agent.outbox.dropped) == (list(range(1, 111)), 0, 0)
    assert all(watch == service.kept[watch["seq"]] for watches in service.sent for watch in watches)
    assert max(b - a for a, b in zip(service.reports_s[1:], service.reports_s[2:], strict=False)) < 2.01


def test_a_watch_is_stamped_in_slot_time_even_if_queued_before_the_first_reply():
    service, _ = fly(lambda _: 0.0, watches=20, then_s=0)
    starts_s = [EPOCH_S + 2 * watch["slot"] + watch["into_slot_ms"] / 1000 for watch in service.kept.values()]
    assert starts_s == pytest.approx([2 * number - 2.5 for number in range(20)], abs=0.005)


def test_a_slow_link_gets_the_time_that_it_needs():
    service, _ = fly(lambda _: 11.0, watches=5)
    assert len(service.kept) == 5


def test_a_backlog_goes_in_small_requests_and_loses_its_oldest_past_the_limit(monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MAX_QUEUED_POINTS", 6_100)
    service, agent = fly(lambda now_s: 503 if now_s < 30 else 0.0, watches=14, then_s=10, points=600)
    assert (list(service.kept), agent.outbox.dropped) == (list(range(5, 15)), 4)
    assert max(map(len, service.sent)) == 3
    assert caplog.text.count("too many are waiting") == 1


def test_a_watch_is_given_up_after_a_quarter_of_an_hour():
    service, agent = fly(lambda now_s: 1e9 if now_s < 905 else 0.0, watches=1, then_s=1_000)
    assert (service.kept, agent.outbox.dropped) == ({}, 1)


def test_a_service_that_takes_no_tracks_does_not_ground_the_drone(caplog):
    service, agent = fly(lambda _: 404, watches=3, then_s=4)
    assert (len(service.sent), agent.outbox.dropped) == (3, 3)
    assert caplog.text.count("tracks are being dropped") == 1


def test_a_watch_too_large_for_a_request_is_refused_at_once():
    with pytest.raises(InputError, match="Send shorter ones"):
        outbox.Outbox().add(watch_of(25_000), 0)
