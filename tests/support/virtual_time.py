"""Real-time code, run against a real service on a virtual clock, so that it is quick and repeats exactly."""

import asyncio
import json
import selectors

import httpx

from cgrdqn_service.ingest.exchange import _next_report_in_ms

_TURN_S = 1e-6
"""The least that a turn of the loop takes. With none, a wait lost in rounding would never end."""


class _Skipping(selectors.DefaultSelector):
    now_s = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and no timer is set"
        self.now_s += max(timeout, _TURN_S)
        return []


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """An event loop that jumps to its next timer instead of waiting for it. Time starts at 0."""

    def __init__(self):
        self._skipping = _Skipping()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now_s


class VirtualTimeService:
    """Makes a stepped fleet of a real service look like one that follows `clock`.

    Requests block the loop, so they take no virtual time and arrive in a fixed order. A stepped fleet's own
    clock stands at the middle of its slot, so the times in its replies are moved to count from `clock`.
    """

    def __init__(self, service, fleet, slot_s, clock):
        self._http, self._path, self._clock = service.http, f"/v1/fleets/{fleet}", clock
        self._slot_ms, self._slot = round(slot_s * 1000), 0

    def transport(self):
        return httpx.MockTransport(self._forward)

    def _forward(self, request):
        middle_ms = self._slot_ms // 2
        slot, into_slot_ms = divmod(middle_ms + int(self._clock() * 1000), self._slot_ms)
        while self._slot < slot:
            self._slot = self._http.post(f"{self._path}/step").raise_for_status().json()["slot"]
        content = request.content
        if (request.method, request.url.path) == ("PUT", self._path):
            content = json.dumps(json.loads(content) | {"stepped": True})
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type")}
        response = self._http.request(request.method, request.url, content=content, headers=headers)
        reply = response.json()
        if "leases" in reply:
            drone = request.url.path.split("/")[-2]
            has_next = any(lease["slot"] > slot for lease in reply["leases"])
            reply["next_report_in_ms"] = _next_report_in_ms(into_slot_ms, self._slot_ms, drone, has_next)
            for lease in reply["leases"]:
                lease["starts_in_ms"] -= into_slot_ms - middle_ms
                lease["ends_in_ms"] -= into_slot_ms - middle_ms
        return httpx.Response(response.status_code, json=reply)
