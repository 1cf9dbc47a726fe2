"""A redis-server of the service's own: on a unix socket only, with its data in the data folder."""

import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from cgrdqn.errors import ConflictError, UnavailableError

_TIMEOUT_S = 300
"""How long to wait for Redis to load or close a large append-only file."""


def find_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


@contextmanager
def private_server(program: str, data_dir: Path) -> Iterator[str]:
    """Run the server and yield its URL."""
    folder = data_dir.resolve() / "redis"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        (folder / "service.lock").open("a") as service_lock,
        (folder / "server.lock").open("a+") as server_lock,
        # Not in the data folder, since a socket's path must stay under 108 bytes.
        tempfile.TemporaryDirectory(prefix="cgrdqn-", dir="/tmp") as socket_dir,
    ):
        if not _try_lock(service_lock):
            raise ConflictError(f"{data_dir} is in use by another service. Give each its own --data-dir")
        _take_over(server_lock)
        socket = f"{socket_dir}/redis.sock"
        server_lock.truncate(0)
        print(socket, file=server_lock, flush=True)
        settings = {"port": 0, "unixsocket": socket, "save": "", "appendonly": "yes", "appendfsync": "always"}
        with (folder / "server.log").open("w") as log:
            server = subprocess.Popen(
                [program, *(word for name, value in settings.items() for word in (f"--{name}", str(value)))],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[server_lock.fileno()],  # The lock then lasts as long as the server does.
                start_new_session=True,  # Ctrl-C must stop the service first.
            )
        stopping = threading.Event()
        try:
            _await_ready(server, socket, folder / "server.log")
            threading.Thread(target=_stop_with, args=(server, stopping), daemon=True).start()
            yield f"unix://{quote(socket)}"
        finally:
            stopping.set()
            if server.returncode is not None:
                raise UnavailableError(f"the private Redis server stopped. See {folder / 'server.log'}")
            server.terminate()
            server.wait(_TIMEOUT_S)


def private_url(data_dir: Path) -> str:
    """Return the URL of the Redis that a service runs in `data_dir`, for a worker on the same machine."""
    with suppress(FileNotFoundError):
        if Path(socket := (data_dir / "redis/server.lock").read_text().strip()).is_socket():
            return f"unix://{quote(socket)}"
    raise UnavailableError(
        f"no service is running on {data_dir}. Start `cgrdqn serve` first, or give --redis-url"
    )


def _stop_with(server: subprocess.Popen[bytes], stopping: threading.Event) -> None:
    """End the service if its store dies, so that its supervisor restarts both."""
    server.wait()
    if not stopping.is_set():
        os.kill(os.getpid(), signal.SIGTERM)


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _client(socket: str) -> redis.Redis:
    return redis.Redis.from_url(f"unix://{quote(socket)}", socket_timeout=2, retry=None)


def _take_over(server_lock: IO[str]) -> None:
    """Take the lock, first stopping any server that a killed service left running in this folder."""
    if _try_lock(server_lock):
        return
    server_lock.seek(0)
    socket = server_lock.read().strip()
    with suppress(redis.RedisError), _client(socket) as client:
        client.shutdown()
    for _ in range(200):
        if _try_lock(server_lock):
            with suppress(OSError):
                Path(socket).parent.rmdir()
            return
        time.sleep(0.05)
    raise ConflictError(
        f"a redis-server left from an earlier run still holds {server_lock.name}. Stop it first"
    )


def _await_ready(server: subprocess.Popen[bytes], socket: str, log: Path) -> None:
    deadline_s = time.monotonic() + _TIMEOUT_S
    while server.poll() is None and time.monotonic() < deadline_s:
        with suppress(redis.RedisError), _client(socket) as client:
            client.ping()
            return
        time.sleep(0.02)
    raise UnavailableError(f"the private Redis server did not start. See {log}")
