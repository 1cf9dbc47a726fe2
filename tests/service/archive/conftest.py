import asyncio

import pytest

from support.archiving import Archiver


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.trial)])
def archive_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/archive.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def replica(own_redis):
    """Makes replicas of one Redis, each with the archive URL that it is given."""
    made = []
    with asyncio.Runner() as runner:

        def make(archive_url):
            made.append(Archiver(runner.run, own_redis.url, archive_url, f"replica-{len(made)}"))
            return made[-1]

        yield make
        for each in made:
            each.close()


@pytest.fixture
def town(replica, archive_url):
    made = replica(archive_url)
    made.make_fleet()
    return made
