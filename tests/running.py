"""Real servers and processes for tests, each on a port of its own on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import redis
import uvicorn

from cgrdqn_service.api.app import create_app
from cgrdqn_service.store import Store

ROOT = Path(__file__).parents[1]
TOKEN = "test-token"
SITE = {"id": "market", "lat": 52.4356, "lon": 13.5434}
CGRDQN = [sys.executable, "-m", "cgrdqn_cli"]


def until(condition, patience_s=60):
    """The first true value of `condition`. Its patience is no measure of speed."""
    deadline_s = time.monotonic() + patience_s
    while time.monotonic() < deadline_s:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(0.03)
    raise AssertionError("the condition never held")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("CGRDQN_")} | extra


def cgrdqn(*words, cwd=None, **env):
    command = [*CGRDQN, *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**env), timeout=200
    )


@contextmanager
def process(command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as child:
        try:
            yield child
        finally:
            child.terminate()
            child.wait(60)


class RedisServer:
    def __init__(self, program, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        with self.client() as client:
            until(client.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self):
        return redis.Redis.from_url(self.url, retry=None)


@contextmanager
def private_redis(program, folder):
    server = RedisServer(program, folder)
    server.start()
    try:
        yield server
    finally:
        server.kill()


@dataclass
class Running:
    url: str
    http: httpx.Client

    def new_fleet(self, **spec):
        fleet = FleetClient(self.http, uuid.uuid4().hex[:12])
        fleet.ok("PUT", "", {"sites": [SITE], "stepped": True} | spec)
        return fleet


@dataclass
class FleetClient:
    http: httpx.Client
    id: str

    def call(self, method, route, body=None, **params):
        return self.http.request(method, f"/v1/fleets/{self.id}{route}", json=body, params=params)

    def ok(self, method, route, body=None, **params):
        response = self.call(method, route, body, **params)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, route="", **params):
        return self.ok("GET", route, **params)

    def report(self, drone, seq, boot=1, **state):
        body = {"boot": boot, "seq": seq, "lat": SITE["lat"], "lon": SITE["lon"]} | state
        return self.ok("POST", f"/drones/{drone}/reports", body)

    def upload(self, drone, seq, boot=1, **body):
        return self.ok("POST", f"/drones/{drone}/uploads", {"boot": boot, "seq": seq} | body)

    def step(self):
        """Returns the schedule that the step decided."""
        self.ok("POST", "/step")
        return self.get("/schedules", limit=1)["schedules"][0]


@contextmanager
def served(redis_url, policy):
    app = create_app(Store(redis_url), policy, TOKEN)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_keep_alive=600))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http:
                yield Running(url, http)
        finally:
            server.should_exit = True
            thread.join()
