"""The demo's service, as a child process that cannot outlive its parent."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx

from cgrdqn.errors import CgrdqnError, UnavailableError
from cgrdqn.protocol.views import ConsoleSettings
from cgrdqn_cli.terminal import printable


@contextmanager
def background_service(
    listener: socket.socket,
    redis_url: str | None,
    policy: Path,
    token: str,
    console: ConsoleSettings,
    worker_options: list[str] | None = None,
) -> Iterator[str]:
    """Start the service and yield its URL once ready. With `worker_options`, start a worker too."""
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    arguments = [str(listener.fileno()), str(policy), console.model_dump_json(), json.dumps(worker_options)]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *arguments],
        env=os.environ | {"CGRDQN_ADMIN_TOKEN": token, "CGRDQN_REDIS_URL": redis_url or ""},
        stdin=subprocess.PIPE,  # The child stops when this pipe closes, however this process ends.
        stdout=subprocess.DEVNULL,
        pass_fds=[listener.fileno()],
        start_new_session=True,
    ) as child:
        try:
            _await_ready(child, url)
            yield url
        finally:
            assert child.stdin
            child.stdin.close()
            child.wait()


def _await_ready(child: subprocess.Popen[bytes], url: str) -> None:
    while child.poll() is None:
        with suppress(httpx.TransportError):
            response = httpx.get(f"{url}/readyz", timeout=3, trust_env=False)
            if response.is_success:
                return
            raise UnavailableError(response.json()["detail"])
    raise UnavailableError("the service did not start")


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    while True:  # Numba may swallow a signal while it compiles.
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(8)


@contextmanager
def _worker(options: list[str] | None, redis_url: str) -> Iterator[None]:
    if options is None:
        yield
        return
    command = [sys.executable, "-P", "-m", "cgrdqn_cli", "worker", "--log-format", "text", *options]
    with subprocess.Popen(
        command, env=os.environ | {"CGRDQN_REDIS_URL": redis_url, "CGRDQN_FRAMES_REDIS_URL": ""}
    ) as child:
        try:
            yield
        finally:
            child.terminate()


def _serve(listener_fd: str, policy: str, console: str, worker_options: str) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    from cgrdqn.scheduling.policy import Policy
    from cgrdqn_service.archive.urls import parse_url
    from cgrdqn_service.server import serve
    from cgrdqn_service.store.connection import MEMORY_URL

    redis_url, token = os.environ["CGRDQN_REDIS_URL"], os.environ["CGRDQN_ADMIN_TOKEN"]
    # A demo on the user's store is one more of its replicas. Any other leaves their archive alone.
    archive_url = os.environ.get("CGRDQN_ARCHIVE_URL") if redis_url not in ("", MEMORY_URL) else None
    loaded, shown = Policy(Path(policy)), ConsoleSettings.model_validate_json(console)
    with tempfile.TemporaryDirectory(prefix="cgrdqn-demo-") as data_dir:
        serve(
            socket.socket(fileno=int(listener_fd)),
            redis_url,
            Path(data_dir),
            loaded,
            token,
            shown,
            archive_url=parse_url(archive_url) if archive_url else None,
            beside=partial(_worker, json.loads(worker_options)),
        )


if __name__ == "__main__":
    try:
        _serve(*sys.argv[1:])
    except CgrdqnError as error:
        sys.exit(printable(f"error: {error}"))
