"""Counts go in, come back the same, and stay until they are deleted."""

import re

import pytest

from cgrdqn.errors import NotFoundError
from cgrdqn_service.archive import drain
from support.archiving import a_bin, post_bins, quarter, query
from support.running import ROOT, SITE


def test_bins_read_the_same_before_and_after_they_are_drained(town, archive_url):
    odd = "a b\0\uffff0'; --é"
    town.make_fleet(sites=[SITE, SITE | {"id": odd}])
    bins = [a_bin(number, number) for number in range(250)]
    town.put(*reversed(bins), a_bin(3, site=odd))
    for waiting in (253, 0):
        assert town.waiting == waiting
        assert town.bins(sites=[odd, "market"]) == [a_bin(3, site=odd), *bins]
        assert town.bins(first=2, end=4) == bins[2:4]
        while town.waiting:
            assert not town.drain()
    assert query(archive_url, "SELECT count(*) FROM bins") == [(251,)]


def test_the_documented_query_gives_turning_counts(town, archive_url):
    town.put(a_bin(0, 7), a_bin(1, 5), a_bin(96 * 40, 100))
    town.drain()
    documented = re.search(r"```sql\n(.*?)```", (ROOT / "docs/reference/archive.md").read_text(), re.DOTALL)[
        1
    ]
    assert query(archive_url, documented) == [("NB", "left", 2), ("SB", "left", 12)]


def test_a_recount_replaces_the_bin_even_if_it_comes_while_that_is_drained(town, monkeypatch):
    town.put(a_bin(0, 1))
    settle = town.store.outbox.settle

    async def recount_then_settle(batch):
        await post_bins(town.store, "town", [recounted])
        await settle(batch)

    recounted = a_bin(0, 2).model_copy(update={"approaches": []})
    with monkeypatch.context() as patched:
        patched.setattr(town.store.outbox, "settle", recount_then_settle)
        town.drain()
    assert town.bins() == [recounted]
    town.drain()
    assert (town.bins(), town.waiting) == ([recounted], 0)


def test_a_slow_replica_cannot_write_an_old_count_over_a_newer(town):
    town.put(a_bin(0, 1))
    seen, batch = town.link.database.open(), town.run(town.store.outbox.batch("town"))
    town.put(a_bin(0, 2))
    town.drain()
    assert not drain._write(town.link.database, seen, batch)
    assert town.bins() == [a_bin(0, 2)]


def test_a_removed_site_is_described_as_it_last_was(town):
    legs = [
        {"lat": 52.436, "lon": 13.5434, "name": "North Road", "sumo_in": "n"},
        {"lat": 52.435, "lon": 13.5434},
    ]
    town.make_fleet(sites=[SITE | {"name": "Market", "legs": legs, "hourly_vph": list(range(24))}])
    town.put(a_bin(0))
    (described,) = town.run(town.archive.sites("town"))
    town.make_fleet(sites=[SITE | {"id": "bridge"}])
    for _ in ("waiting", "drained"):
        present, removed = town.run(town.archive.sites("town"))
        assert (present.id, removed, removed.timezone) == ("bridge", described, "Europe/Berlin")
        town.drain()
    with pytest.raises(NotFoundError):
        town.run(town.archive.sites("nowhere"))


@pytest.mark.parametrize("drains", ["", "abcd"])
def test_a_deleted_fleet_keeps_its_counts_and_the_next_of_its_id_has_none_of_them(town, drains):
    def check(point, expected):
        assert town.bins() == expected
        if point in drains:
            town.drain()
            assert town.bins() == expected

    town.put(a_bin(0, 1))
    check("a", [a_bin(0, 1)])
    town.delete_fleet()
    check("b", [a_bin(0, 1)])
    town.make_fleet()
    check("c", [])
    town.put(a_bin(0, 2))
    check("d", [a_bin(0, 2)])
    town.drain()
    old, new = town.run(town.upkeep.status()).fleets
    assert (town.bins(old.name), town.bins(new.name), new.name) == ([a_bin(0, 1)], [a_bin(0, 2)], "town")
    town.erase(fleet=old.name)
    assert (town.bins(old.name), town.bins()) == ([], [a_bin(0, 2)])


def test_a_deletion_that_is_not_drained_yet_already_keeps_the_fleets_apart(town):
    town.put(a_bin(0))
    town.drain()
    town.delete_fleet(), town.make_fleet()
    assert town.bins() == []


def test_counts_outlive_redis(town, own_redis):
    town.put(a_bin(0))
    town.drain()
    with own_redis.client() as store:
        store.flushall()
    assert town.bins() == [a_bin(0)]
    town.make_fleet()
    town.put(a_bin(1))
    town.drain()
    assert (town.bins(), town.waiting) == ([a_bin(0), a_bin(1)], 0)


def test_deleting_takes_the_bins_wholly_in_the_period_wherever_they_are(town, archive_url):
    town.make_fleet("other")
    town.put(a_bin(2), fleet="other")
    town.put(*map(a_bin, range(3)))
    town.drain()
    town.put(*map(a_bin, range(3, 6)))
    town.erase(quarter(0.5), quarter(4.5))
    town.drain()
    assert town.bins() == [a_bin(0), a_bin(4), a_bin(5)]
    assert query(archive_url, "SELECT count(*) FROM movement_counts") == [(8,)]
    entry = town.run(town.store.audit.page("town", None, 1)).entries[0]
    assert (entry.action, entry.author, entry.reason) == ("archive_deleted", "ana", "a test")
    assert entry.summary == "from 2026-03-02T00:07:30Z and before 2026-03-02T01:07:30Z"

    town.delete_fleet()
    town.erase()
    assert [fleet.id for fleet in town.run(town.upkeep.status()).fleets] == ["other"]
    assert town.bins("other") == [a_bin(2)]
