"""An archive that is away, and replicas that do not agree on it."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from cgrdqn.errors import UnavailableError
from cgrdqn_service.archive import database
from support.archiving import ANA, a_bin, query
from support.running import served, until


@pytest.mark.patient
@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_nothing_is_lost_or_half_answered_while_postgresql_is_away(replica, postgres, fault, monkeypatch):
    town = replica(postgres.new_database())
    town.make_fleet()
    town.put(a_bin(0))
    town.drain()
    with getattr(postgres, fault)(), monkeypatch.context() as patched:
        patched.setattr(database, "_PROBE_S", 0.2)
        town.put(a_bin(1))
        assert "is not available" in town.drain()
        for refused in (town.bins, town.erase):
            with pytest.raises(UnavailableError, match=r"the archive postgresql://127\S+ is not available"):
                refused()
    until(lambda: not town.drain())
    assert (town.bins(), town.waiting) == ([a_bin(0), a_bin(1)], 0)


@contextmanager
def locked(path, engine):
    with closing(sqlite3.connect(path)) as engineer:
        engineer.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full(path, engine):
    def no_more_pages(connection, _):
        connection.execute("PRAGMA max_page_count = 1")

    sa.event.listen(engine, "connect", no_more_pages)
    yield
    sa.event.remove(engine, "connect", no_more_pages)


@pytest.mark.parametrize("fault", [locked, full])
def test_a_file_that_takes_no_writes_is_still_read_whole(replica, tmp_path, fault, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_S", 0)
    town, bins = replica(str(tmp_path / "archive.db")), list(map(a_bin, range(150)))
    town.make_fleet()
    town.put(bins[0])
    town.drain()
    with fault(tmp_path / "archive.db", town.link.database._engine):
        town.put(*bins[1:])
        assert town.drain().endswith(f"is {fault.__name__}")
        assert town.bins() == bins
    assert (town.drain(), town.bins(), town.waiting) == ("", bins, 0)


def test_a_service_whose_archive_is_away_from_the_start_schedules_and_is_ready(own_redis, policy, tmp_path):
    (tmp_path / "disk").write_text("not mounted")
    url = f"sqlite:///{tmp_path}/disk/archive.db"
    with served(own_redis.url, policy, archive_url=url) as service:
        fleet = service.new_fleet()
        assert [fleet.step()["slot"] for _ in range(4)] == [2, 3, 4, 5]
        assert (service.http.get("/readyz").status_code, fleet.get("/totals")["total"]["slots"]) == (200, 2)
        assert "is not available" in service.http.get("/v1/archive").json()["fault"]
        until(lambda: "cgrdqn_archive_up 0.0" in service.http.get("/metrics").text)
        (tmp_path / "disk").unlink()
        until(lambda: service.http.get("/v1/archive").json()["fleets"])
    assert query(url, "SELECT sum(slots) FROM hourly_totals") == [(2,)]


def test_replicas_with_no_archive_keep_everything_in_redis_and_say_what_to_add(replica, tmp_path):
    one, other = replica(None), replica(None)
    one.make_fleet()
    one.put(a_bin(0))
    assert all("--archive-url" in each.drain() for each in (one, other))
    assert one.bins() == other.bins() == [a_bin(0)]

    upgraded = replica(str(tmp_path / "archive.db"))
    one.leave()
    assert "does not see the archive" in upgraded.drain()
    assert upgraded.bins() == other.bins() == [a_bin(0)]
    other.leave()
    assert (upgraded.drain(), upgraded.waiting) == ("", 0)
    with pytest.raises(UnavailableError, match=f"this store's archive is sqlite:///{tmp_path}/archive.db"):
        other.bins()


def test_nothing_leaves_for_an_archive_that_another_replica_does_not_see(replica, tmp_path):
    paths = [str(tmp_path / name) for name in ("one.db", "other.db")]
    one, other = map(replica, paths)
    one.drain(), other.drain()
    one.make_fleet()
    one.put(a_bin(0))
    assert "replica-1" in one.drain()
    assert "replica-0" in other.drain()
    assert one.bins() == other.bins() == [a_bin(0)]
    assert [query(path, "SELECT * FROM fleets") for path in paths] == [[], []]


def test_a_lost_archive_is_not_replaced_until_an_admin_says_so(replica, tmp_path):
    town = replica(str(tmp_path / "archive.db"))
    town.make_fleet()
    town.put(a_bin(0))
    town.drain()
    (tmp_path / "archive.db").unlink()
    town.put(a_bin(1))
    assert "cgrdqn archive adopt" in town.drain()
    with pytest.raises(UnavailableError, match="but this store's is"):
        town.bins()
    assert town.run(town.upkeep.adopt("the container was replaced", ANA)).fault is None
    town.drain()
    assert (town.bins(), town.waiting) == ([a_bin(1)], 0)
    assert town.run(town.store.audit.page(None, None, 1)).entries[0].action == "archive_adopted"


def test_a_full_redis_is_drained(replica, own_redis, tmp_path):
    town = replica(str(tmp_path / "archive.db"))
    town.make_fleet()
    town.put(a_bin(0))
    with own_redis.client() as store:
        store.config_set("maxmemory", 1)
    town.drain()
    assert query(str(tmp_path / "archive.db"), "SELECT count(*) FROM bins") == [(1,)]
    assert (town.waiting, town.bins()) == (0, [a_bin(0)])
