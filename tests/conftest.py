import gc
import os
import shutil

import pytest
from hypothesis import settings

from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from support.needs import postgres_program, program, real_data
from support.postgres import private_postgres
from support.running import private_redis, served

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionstart():
    """As `serve` does. The first process compiles, and the workers then load its cache."""
    compile_search()


def pytest_collection_finish():
    """As `serve` does. A full collection of all that the tests import outlasts the store's deadline."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """Tests that mostly wait go first, so that other workers' tests run meanwhile."""
    items.sort(key=lambda item: not item.get_closest_marker("patient"))


@pytest.fixture(scope="session")
def policy():
    return Policy()


@pytest.fixture(scope="session")
def redis_server():
    return program("redis-server")


@pytest.fixture(scope="session")
def docker_compose():
    return program("docker-compose")


@pytest.fixture(scope="session")
def chromium():
    return program("chromium")


@pytest.fixture(scope="session")
def haproxy():
    return program("haproxy")


@pytest.fixture(scope="session")
def promtool():
    return program("promtool")


@pytest.fixture(scope="session")
def postgres():
    with private_postgres(postgres_program("initdb")) as server:
        yield server


@pytest.fixture
def own_redis(redis_server, tmp_path):
    with private_redis(redis_server, tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """A real server where there is one, as there must be in CI."""
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        yield "memory://"
        return
    with private_redis(program("redis-server"), tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture(scope="session")
def service(redis_url, policy):
    with served(redis_url, policy) as running:
        yield running


@pytest.fixture
def melbourne_counts():
    return real_data("melbourne-scats/scats_boroondara_2006-10.csv")
