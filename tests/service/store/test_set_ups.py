"""Redis as operators run it: failed over, behind an ACL, evicting, and full."""

import asyncio
import re
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

import pytest
import redis

from cgrdqn_service.perception.worker import Worker
from cgrdqn_service.store import Store, fitness
from support.running import ROOT, SITE, private_redis, served, until

STORE = ROOT / "service/cgrdqn_service/store"
USUAL_RULES = "~cgrdqn:* +@all -@dangerous"


def as_user(server, rules):
    with server.client() as store:
        store.execute_command("ACL", "SETUSER", "app", "reset", "on", ">secret", *rules.split())
    return server.url.replace("//", "//app:secret@")


def last_slot(fleet):
    return max(
        (each["slot"] for each in fleet.call("GET", "/schedules").json().get("schedules", [])), default=0
    )


def refusal(service):
    response = service.http.get("/readyz")
    return response.status_code == 503 and response.json()["detail"]


def squeeze(store, **expiry):
    """Write twice what Redis may hold, as another user of it might."""
    store.config_set("maxmemory", store.info("memory")["used_memory"] + 1_000_000)
    for number in range(400):
        with suppress(redis.OutOfMemoryError):
            store.set(f"other:{number}", bytes(10_000), **expiry)


@contextmanager
def address(port):
    """A port that leads each new connection to `.target`, and leaves open ones be, as a DNS name does."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", self.server.target)) as far:
                for each in (far, self.request):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=copy, args=(far, self.request), daemon=True).start()
                copy(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.target, server.daemon_threads = port, True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def working(url):
    worker = Worker(Store(url), {"lidar": None})
    thread = threading.Thread(target=asyncio.run, args=(worker.run(),))
    thread.start()
    try:
        yield worker
    finally:
        worker.stop()
        thread.join()


@pytest.mark.patient
@pytest.mark.parametrize("old_primary", ["follows", "wants_a_replica"])
def test_the_service_and_a_worker_follow_the_address_to_a_promoted_replica(
    own_redis, redis_server, tmp_path, policy, old_primary
):
    (folder := tmp_path / "promoted").mkdir()
    with (
        private_redis(redis_server, folder) as promoted,
        own_redis.client() as old,
        promoted.client() as new,
        address(own_redis.port) as name,
    ):
        old.config_set("repl-diskless-sync-delay", 0)
        new.replicaof("127.0.0.1", own_redis.port)
        url = f"redis://127.0.0.1:{name.server_address[1]}"
        with served(url, policy) as service, working(url):
            fleet = service.new_fleet(stepped=False, slot_s=0.3)
            until(
                lambda: (
                    last_slot(fleet) and new.exists(f"cgrdqn:{{{fleet.id}}}:schedules", "cgrdqn:workers") == 2
                )
            )
            new.replicaof("NO", "ONE")
            name.target = promoted.port
            if old_primary == "follows":
                old.replicaof("127.0.0.1", promoted.port)
            else:
                old.config_set("min-replicas-to-write", 1)
            new.delete("cgrdqn:workers", "cgrdqn:frames:lidar")
            moved_slot = int(new.hget(f"cgrdqn:{{{fleet.id}}}:fleet", "committed"))
            until(lambda: int(new.hget(f"cgrdqn:{{{fleet.id}}}:fleet", "committed")) > moved_slot)
            until(lambda: new.exists("cgrdqn:workers", "cgrdqn:frames:lidar") == 2)
            until(lambda: not refusal(service))
            assert fleet.report("d1", 1)["accepted"]


@pytest.mark.patient
def test_without_info_fleets_are_scheduled_and_a_restart_is_still_noticed(redis_server, tmp_path, policy):
    user = ("--user", "app", "on", ">secret", *USUAL_RULES.split())
    with (
        private_redis(redis_server, tmp_path, *user) as server,
        served(server.url.replace("//", "//app:secret@"), policy) as service,
        server.client() as store,
    ):
        fleet = service.new_fleet(stepped=False, slot_s=1)
        store.save()  # What is committed from here on is lost.
        lost = until(lambda: last_slot(fleet))
        assert not refusal(service)
        server.kill()
        server.start()
        until(lambda: last_slot(fleet))
        assert fleet.pages("/schedules", "schedules")[-1]["slot"] > lost


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ("-zadd", "ZADD"),
        ("-time", "TIME"),
        ("-@stream", "XADD"),
        ("-@scripting", "evalsha"),
        ("resetkeys ~cgrdqn:[a-z]*", "~cgrdqn:*"),
    ],
)
def test_a_denied_command_is_named_and_a_refused_put_makes_nothing(own_redis, policy, caplog, rules, named):
    url = as_user(own_redis, USUAL_RULES)
    with served(url, policy) as service, own_redis.client() as store:
        until(lambda: not refusal(service))
        as_user(own_redis, f"{USUAL_RULES} {rules}")
        refused = service.http.put("/v1/fleets/f", json={"sites": [SITE]})
        assert refused.status_code == 503
        assert named in refused.text
        assert not store.keys("*fleet*")
        assert named in until(lambda: refusal(service))
        until(lambda: named in caplog.text)
        as_user(own_redis, USUAL_RULES)
        until(lambda: not refusal(service))
        assert service.http.put("/v1/fleets/f", json={"sites": [SITE]}).is_success


def test_every_command_in_the_source_is_checked():
    lua = "".join(path.read_text() for path in STORE.rglob("*.lua"))
    python = "".join(path.read_text() for path in STORE.glob("*.py"))
    used = {*re.findall(r"redis\.call\('(\w+)'", lua), *re.findall(r"(?:await redis|batch)\.(\w+)\(", python)}
    used = {name.upper().replace("_", "|").removesuffix("|RANGE") for name in used}
    assert used - set(" ".join(fitness.COMMANDS.values()).split()) == {"INFO", "EXECUTE"}


def test_a_volatile_policy_evicts_nothing_that_is_kept(own_redis, policy):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet(stepped=False, slot_s=0.3)
        service.issue("viewer", expires_in_s=600)
        fleet.report("d1", 1)
        place = {"lat": SITE["lat"], "lon": SITE["lon"]}
        fleet.upload("d1", 1, detections=[place | {"modality": "rgb", "confidence": 0.9}], **place)
        until(lambda: store.keys("*:traffic:*") and store.keys("*:tallies"))
        assert {key for key in store.scan_iter() if store.pttl(key) > 0} <= {b"cgrdqn:layout:probe"}
        store.config_set("maxmemory-policy", "volatile-lru")
        squeeze(store, ex=10**9)
        assert store.info("stats")["evicted_keys"] > 0
        assert (
            len(fleet.get("/audit")["entries"]) == len(service.http.get("/v1/audit").json()["entries"]) == 1
        )


def test_expiries_that_release_0_2_set_are_removed(own_redis, policy):
    with own_redis.client() as store:
        for key in (keys := ["cgrdqn:audit", "cgrdqn:{gone}:audit"]):
            store.zadd(key, {f"{time.time_ns() // 1000}-1 {{}}": 0, "1000000000000000-1 {}": 0})
            store.expire(key, 1_000)
        with served(own_redis.url, policy):
            until(lambda: [(store.ttl(key), store.zcard(key)) for key in keys] == [(-1, 1)] * 2)


def test_a_policy_that_may_evict_any_key_is_refused_beforehand(own_redis, policy, caplog):
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        store.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        assert "allkeys-lru" in until(lambda: refusal(service))
        until(lambda: "allkeys-lru" in caplog.text)
        store.config_set("maxmemory-policy", "volatile-lru")
        until(lambda: not refusal(service))


@pytest.mark.parametrize("eviction", ["allkeys-lru", "allkeys-lfu", "allkeys-random"])
def test_without_info_eviction_is_noticed(own_redis, policy, caplog, eviction):
    with served(as_user(own_redis, USUAL_RULES), policy) as service, own_redis.client() as store:
        until(lambda: not refusal(service))
        store.config_set("maxmemory-policy", eviction)
        squeeze(store)
        store.config_set("maxmemory", 0)
        until(lambda: re.search("has evicted keys|it evicts", caplog.text))
        store.hdel("cgrdqn:store", "canaries")
        until(lambda: not refusal(service))


def test_lowering_the_retention_frees_a_full_store(own_redis, policy):
    spec = {"sites": [SITE], "slot_s": 0.5, "retention_s": 86_400}
    with served(own_redis.url, policy) as service, own_redis.client() as store:
        fleet = service.new_fleet(stepped=False, **spec)
        slot, history = fleet.get()["clock"]["slot"], f"cgrdqn:{{{fleet.id}}}:history:gone"
        room = store.info("memory")["used_memory"] + 2_000_000
        old, recent = range(slot - 50_000, slot - 10_000), range(slot - 100, slot)
        store.zadd(history, {f"[{each},0.5,0,0,50,1,1]": each for each in (*old, *recent)})
        store.config_set("maxmemory", room)
        assert "retention_s" in until(lambda: refusal(service))
        assert fleet.call("PUT", "", spec | {"retention_s": 90_000}).status_code == 503
        assert service.http.put("/v1/fleets/new", json=spec).status_code == 503
        assert service.http.get("/v1/fleets").json() == {"fleets": [fleet.id]}

        assert fleet.ok("PUT", "", spec | {"retention_s": 3_600})["spec"]["retention_s"] == 3_600
        assert store.zcard(history) == len(recent)
        until(lambda: not refusal(service))
        assert fleet.report("d1", 1)["accepted"]
