"""Requests that never end, and floods from callers with no token."""

import json
import secrets
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import numpy as np
import pytest

from cgrdqn.errors import BusyError
from cgrdqn.perception.lidar.clouds import pcd_bytes
from cgrdqn_service.api import bodies
from cgrdqn_service.api.frame_room import FrameRoom
from support.running import TOKEN, bearer, served

CLOUD = pcd_bytes(np.ones((60, 3)))
POSE = "?boot=1&seq=1&lat=52.4&lon=13.5&height_m=60"
CHUNKED, STATED = ("Transfer-Encoding: chunked", "4\r\n{   \r\n"), ("Content-Length: 9000", "{   ")


def connect(service):
    return socket.create_connection(("127.0.0.1", service.http.base_url.port), timeout=30)


def begin(service, path, header, start):
    link = connect(service)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n{header}"
    link.sendall(f"{head}\r\n\r\n{start}".encode())
    return link


def answer(link):
    with HTTPResponse(link) as response:
        response.begin()
        return response.status, json.load(response)["detail"]


@pytest.mark.parametrize(
    "opening", [CHUNKED, ("Content-Length: 32000000", "abcd")], ids=["chunked", "stated"]
)
def test_frames_left_open_hold_up_nobody(policy, opening):
    with served("memory://", policy) as service, ExitStack() as links:
        slow, other = service.new_fleet(), service.new_fleet()
        for drone in [*"a" * 8, *"bcdefghi"]:
            links.enter_context(begin(service, f"/v1/fleets/{slow.id}/drones/{drone}/clouds{POSE}", *opening))
        for fleet in (other, slow):
            sent = service.http.post(f"/v1/fleets/{fleet.id}/drones/z/clouds{POSE}", content=CLOUD)
            assert sent.json()["outcome"] == "queued"


def test_a_drone_and_a_fleet_each_have_a_share_of_the_room_for_frames():
    room = FrameRoom()
    with (
        room.admit("f", "a", 0) as first,
        room.admit("f", "a", 0) as second,
        room.admit("f", "b", 0) as third,
    ):
        first(32_000_000)
        with pytest.raises(BusyError, match="32 MB of this drone's"):
            second(1)
        third(32_000_000)
        with pytest.raises(BusyError, match="64 MB of this fleet's"), room.admit("f", "c", 1):
            pass
        with room.admit("g", "a", 32_000_000) as elsewhere:
            elsewhere(32_000_000)
    with room.admit("f", "a", 32_000_000) as again:
        again(32_000_000)


@pytest.mark.parametrize("opening", [CHUNKED, STATED], ids=["chunked", "stated"])
def test_a_body_that_stalls_gets_408_and_its_connection_is_closed(service, monkeypatch, opening):
    monkeypatch.setattr(bodies, "STALL_S", 0.1)
    drone = f"/v1/fleets/{service.new_fleet().id}/drones/d1"
    for path in (f"{drone}/clouds{POSE}", f"{drone}/reports", "/v1/plan", "/v1/policies"):
        with begin(service, path, *opening) as link:
            status, cause = answer(link)
            assert (status, "too slowly" in cause, link.recv(1)) == (408, True, b"")


@pytest.mark.parametrize(
    "start",
    [
        "POST /v1/plan HTTP/1.1\r\nX: ",
        "POST /v1/plan HTTP/1.1\r\nContent-Length: 9000\r\n\r\n",
        f"POST /v1/plan HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9000\r\n\r\n",
    ],
    ids=["headers", "a refused body", "a body"],
)
def test_a_request_that_trickles_is_cut_off(service, monkeypatch, start):
    monkeypatch.setattr(bodies, "STALL_S", 0.1)
    monkeypatch.setattr(bodies, "LONGEST_BODY_S", 0.2)
    sent = 0
    with connect(service) as link, suppress(ConnectionError):
        link.sendall(start.encode())
        while sent < 1_000:
            sent += link.send(b" ")
            time.sleep(0.02)
    assert sent < 1_000


def test_floods_cost_the_store_by_their_length_not_their_size_and_new_tokens_work_meanwhile(
    own_redis, policy
):
    with served(own_redis.url, policy) as service, served(own_redis.url, policy) as issuer:

        def ask(number):
            token = (
                issuer.issue("viewer")["token"] if number % 100 == 0 else "cgr_" + secrets.token_urlsafe(32)
            )
            known = service.http.get("/v1/me", headers=bearer(token)).status_code
            return known, service.http.get("/readyz").status_code

        with own_redis.client() as store, ThreadPoolExecutor(30) as threads:
            began_s = time.monotonic()
            with store.monitor() as seen:
                answers = list(threads.map(ask, range(300)))
                took_s = time.monotonic() - began_s
                store.echo("over")
                commands = list(iter(lambda: seen.next_command()["command"], "ECHO over"))
    assert answers == [(401 if number % 100 else 200, 200) for number in range(300)]
    assert sum(command.startswith("HMGET cgrdqn:tokens") for command in commands) <= 10 * took_s + 8
    assert sum(command.startswith("SET cgrdqn:layout:probe") for command in commands) <= 2 * took_s + 3
