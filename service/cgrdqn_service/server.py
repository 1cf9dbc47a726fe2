"""Running the service as a process."""

import asyncio
import gc
import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import uvicorn
from sqlalchemy import URL

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn.protocol.views import ConsoleSettings
from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from cgrdqn_service.api.app import create_app
from cgrdqn_service.api.connections import TimedProtocol
from cgrdqn_service.archive.urls import in_folder
from cgrdqn_service.store import Store
from cgrdqn_service.store.connection import LayoutError
from cgrdqn_service.store.private import find_server, private_server

log = logging.getLogger(__name__)

_KEEP_ALIVE_S = 650
"""Longer than the longest slot, so that a drone keeps one connection."""


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(f"cannot listen on {host}:{port}: {cause}") from None


def serve(
    listener: socket.socket,
    redis_url: str | None,
    data_dir: Path,
    policy: Policy,
    token: str,
    console: ConsoleSettings,
    frames_url: str | None = None,
    archive_url: URL | None = None,
    beside: Callable[[str], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Serve until a signal arrives, then stop the private store if one was started.

    `beside` is called with the store's URL, and its context stays open while the service runs.
    """
    if (
        not redis_url
    ):  # Only then is the folder known to last as long as the store, and to serve no other replica.
        archive_url = archive_url or in_folder(data_dir)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _exit)
    with _store_url(redis_url, data_dir) as url, beside(url):
        asyncio.run(_refuse_other_layout(Store(url)))
        compile_search()
        config = uvicorn.Config(
            create_app(Store(url, frames_url), policy, token, console, archive_url),
            http=TimedProtocol,
            log_config=None,
            log_level="warning",
            access_log=False,
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        signal.signal(signal.SIGHUP, server.handle_exit)
        host, port = listener.getsockname()[:2]
        log.info(
            "serving on http://%s:%d, with the console at /console/ and the API at /docs",
            f"[{host}]" if ":" in host else host,
            port,
        )
        gc.freeze()  # Keeps imports' objects out of full collections, which stall every request.
        gc.set_threshold(50_000)  # At the usual 700, a fleet of 1,000 spends a tenth of a core collecting.
        server.run([listener])


def _exit(*_: object) -> None:
    """Exit by unwinding the stack, so that clean-up runs. The signals' default action would skip it."""
    raise SystemExit(0)


@contextmanager
def _store_url(given: str | None, data_dir: Path) -> Iterator[str]:
    if given:
        yield given
    elif program := find_server():
        with private_server(program, data_dir) as url:
            yield url
    else:
        raise InputError(
            "no Redis. Install it (apt install redis-server, or brew install redis), or give --redis-url. "
            "--redis-url memory:// needs no server, but keeps nothing"
        )


async def _refuse_other_layout(store: Store) -> None:
    try:
        await store.connection.ping()
    except LayoutError:
        raise
    except UnavailableError:
        pass  # The service starts all the same, and is not ready until the store is.
    finally:
        await store.connection.aclose()
