"""A real service on a real, durable Redis, for the benchmarks that load it."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "benchmark"


@dataclass
class Served:
    port: int
    http: httpx.Client
    service: psutil.Process
    store: psutil.Process
    redis: redis.Redis
    redis_url: str

    def call(self, method: str, path: str, body: object = None) -> dict:
        while (response := self.http.request(method, path, json=body)).status_code == 429:
            time.sleep(int(response.headers["Retry-After"]))
        return response.raise_for_status().json()

    def metrics(self) -> Counter[str]:
        """Return each metric summed over its labels. A histogram's buckets stay apart."""
        sums: Counter[str] = Counter()
        for family in text_string_to_metric_families(self.http.get("/metrics").text):
            for sample in family.samples:
                sums[sample.name + sample.labels.get("le", "")] += sample.value
        return sums

    def token(self, role: str, **scope: str) -> str:
        return self.call("POST", "/v1/tokens", {"name": role, "role": role} | scope)["token"]


def cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


@contextmanager
def listening(command: list[str], **settings: str) -> Iterator[tuple[int, httpx.Client, psutil.Process]]:
    """Runs a server that takes --port, until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        subprocess.Popen([*command, "--port", str(port)], env=os.environ | settings) as child,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
        ) as http,
    ):
        try:
            while child.poll() is None:
                with suppress(httpx.TransportError):
                    http.get("/readyz")
                    break
                time.sleep(0.1)
            yield port, http, psutil.Process(child.pid)
        finally:
            child.terminate()


@contextmanager
def served(serve: Sequence[str] = (sys.executable, __file__)) -> Iterator[Served]:
    """`serve` is the command that runs the service."""
    with tempfile.TemporaryDirectory() as folder:
        url = f"unix://{folder}/redis.sock"
        command = ["redis-server", "--port", "0", "--unixsocket", f"{folder}/redis.sock", "--save", ""]
        command += ["--appendonly", "yes", "--appendfsync", "always"]
        settings = {"CGRDQN_REDIS_URL": url, "CGRDQN_ADMIN_TOKEN": TOKEN}
        settings["CGRDQN_ARCHIVE_URL"] = f"{folder}/archive.db"
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                with (
                    listening([*serve], **settings) as running,
                    redis.Redis.from_url(url) as store,
                ):
                    yield Served(*running, psutil.Process(server.pid), store, url)
            finally:
                server.kill()


if __name__ == "__main__":  # `cgrdqn serve`, logging only what goes wrong.
    import logging

    from cgrdqn_cli.main import main

    logging.disable(logging.INFO)
    sys.argv.insert(1, "serve")
    main()
