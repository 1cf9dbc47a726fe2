"""Real servers and processes for tests, each on a port of its own on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import redis
import uvicorn

from cgrdqn_service.api.app import create_app
from cgrdqn_service.api.connections import TimedProtocol
from cgrdqn_service.archive.urls import parse_url
from cgrdqn_service.store import Store

ROOT = Path(__file__).parents[2]
TOKEN = "test-token"
SITE = {"id": "market", "lat": 52.4356, "lon": 13.5434}
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
ARCHIVE_URLS = {}
"""By a test Redis's URL, the archive that its replicas share unless they are given another."""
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
    def __init__(self, program, folder, *settings, env=None):
        port = self.port = free_port()
        self._env = env
        self.url = f"redis://127.0.0.1:{port}"
        self.archive_url = ARCHIVE_URLS[self.url] = f"sqlite:///{folder}/archive-{port}.db"
        self._command = [
            program,
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--save",
            "",
            "--dir",
            folder,
            *settings,
        ]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, env=self._env)
        with self.client() as client:
            until(client.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self):
        return redis.Redis.from_url(self.url, retry=None)


@contextmanager
def private_redis(program, folder, *settings, env=None):
    server = RedisServer(program, folder, *settings, env=env)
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

    def issue(self, role, name="ana", **scope):
        response = self.http.post("/v1/tokens", json={"name": name, "role": role} | scope)
        assert response.is_success, response.text
        return response.json()

    def cli(self, *words, token=TOKEN, **env):
        return cgrdqn(*words, CGRDQN_URL=self.url, CGRDQN_TOKEN=token, **env)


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

    def override(self, kind, expires_in_s=600, reason="a test", id=None, **change):
        body = {"change": {"kind": kind} | change, "reason": reason, "expires_in_s": expires_in_s, "id": id}
        return self.call("POST", "/overrides", body)

    def pages(self, route, field):
        """Every entry of a history, newest first."""
        entries, cursor = [], {}
        while cursor.get("before_slot", 0) is not None:
            page = self.get(route, limit=1_000, **cursor)
            entries, cursor = entries + page[field], {"before_slot": page["next_before_slot"]}
        return entries

    def step(self):
        """Returns the schedule that the step decided."""
        self.ok("POST", "/step")
        return self.get("/schedules", limit=1)["schedules"][0]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def client(url):
    return httpx.Client(base_url=url, headers=bearer(TOKEN), timeout=60, trust_env=False)


def levels(schedule):
    return {command["drone"]: command["level"] for command in schedule["commands"]}


class ReplicaProcess(Running):
    """`cgrdqn serve`, which can be stopped and started again on the same port."""

    def __init__(self, redis_url, log, archive_url=None):
        archive_url = ARCHIVE_URLS.get(redis_url, "") if archive_url is None else archive_url
        self._port, self.log = free_port(), log
        self._settings = environment(
            CGRDQN_REDIS_URL=redis_url, CGRDQN_ARCHIVE_URL=archive_url, CGRDQN_ADMIN_TOKEN=TOKEN
        )
        super().__init__(f"http://127.0.0.1:{self._port}", client(f"http://127.0.0.1:{self._port}"))

    def start(self):
        with self.log.open("a") as log:
            command = [*CGRDQN, "serve", "--port", str(self._port), "--data-dir", self.log.parent]
            self.process = subprocess.Popen(command, env=self._settings, stderr=log)

    def await_ready(self):
        until(lambda: self.http.get("/readyz").is_success)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def replica_processes(redis_url, folder, count):
    replicas = [ReplicaProcess(redis_url, folder / f"replica-{number}.log") for number in range(count)]
    with ExitStack() as stack:
        for replica in replicas:
            stack.callback(replica.http.close)
            replica.start()
            stack.callback(replica.kill)
        for replica in replicas:
            replica.await_ready()
        yield replicas


@contextmanager
def served(redis_url, policy, console=None, archive_url=None):
    """An `archive_url` of "" means none."""
    archive_url = ARCHIVE_URLS.get(redis_url) if archive_url is None else archive_url
    app = create_app(
        Store(redis_url), policy, TOKEN, console, parse_url(archive_url) if archive_url else None
    )
    server = uvicorn.Server(
        uvicorn.Config(app, http=TimedProtocol, log_config=None, ws="none", timeout_keep_alive=600)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started)
            with client(url) as http:
                yield Running(url, http)
        finally:
            server.should_exit = True
            thread.join()
