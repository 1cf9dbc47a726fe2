import os
import shutil

import pytest
from hypothesis import settings

from cgrdqn.scheduling.policy import Policy
from cgrdqn.scheduling.warm_up import compile_search
from support.running import ROOT, private_redis, served

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        compile_search()  # Once, before the workers would each do it.


def pytest_collection_modifyitems(items):
    """Tests that mostly wait go first, so that other workers' tests run meanwhile."""
    items.sort(key=lambda item: not item.get_closest_marker("patient"))


def _program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    return found


@pytest.fixture(scope="session")
def policy():
    return Policy()


@pytest.fixture(scope="session")
def redis_server():
    return _program("redis-server")


@pytest.fixture(scope="session")
def docker_compose():
    return _program("docker-compose")


@pytest.fixture(scope="session")
def chromium():
    return _program("chromium")


@pytest.fixture(scope="session")
def haproxy():
    return _program("haproxy")


@pytest.fixture(scope="session")
def promtool():
    return _program("promtool")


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
    with private_redis(_program("redis-server"), tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture(scope="session")
def service(redis_url, policy):
    with served(redis_url, policy) as running:
        yield running


@pytest.fixture
def melbourne_counts():
    path = ROOT.parent / "shared/data/melbourne-scats/scats_boroondara_2006-10.csv"
    if not path.exists():
        pytest.skip("the Melbourne counts are not beside this checkout")
    return path
