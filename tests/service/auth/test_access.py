import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.running import ROOT, SITE, TOKEN, bearer, served, until

ROLES = ("admin", "operator", "viewer", "gateway", "drone")
REPORT = {"boot": 1, "seq": 1}


def documented_matrix():
    """{(method, path): roles} from the table in docs/reference/access.md. None stands for no token."""
    matrix = {}
    for line in (ROOT / "docs/reference/access.md").read_text().splitlines():
        routes, *cells = [cell.strip() for cell in line.strip("|").split("|")]
        for method, path in re.findall(r"`(GET|PUT|POST|DELETE) (\S+)`", routes) if len(cells) == 6 else []:
            path = re.sub("^F", "/v1/fleets/{fleet}", re.sub("^D", "F/drones/{drone}", path))
            matrix[method, path] = {role for role, cell in zip([*ROLES, None], cells, strict=True) if cell}
    return matrix


def test_every_route_admits_exactly_the_documented_roles(policy):
    with served("memory://", policy) as service:
        scopes = {"gateway": {"fleet": "f"}, "drone": {"fleet": "f", "drone": "d1"}}
        headers = {role: bearer(service.issue(role, **scopes.get(role, {}))["token"]) for role in ROLES}
        headers[None] = {"Authorization": ""}
        found = {}
        for path, methods in service.http.get("/openapi.json").json()["paths"].items():
            url = path.format(
                fleet="f", drone="d1", site="s", override="o", directive="o", id="x", digest="0" * 12
            )
            for method in map(str.upper, methods):
                statuses = {
                    r: service.http.request(method, url, headers=h).status_code for r, h in headers.items()
                }
                found[method, path] = {r for r, status in statuses.items() if status != (403 if r else 401)}
                assert all(statuses[role] not in (401, 403, 500) for role in found[method, path])
    assert found == documented_matrix()


@pytest.mark.parametrize(
    "authorization", ["Bearer", "Bearer wrong", "Bearer cgr_wrong", f"Basic {TOKEN}", b"Bearer \xff"]
)
def test_anything_but_a_token_gets_401_before_the_body_is_looked_at(service, authorization):
    response = service.http.post("/v1/plan", content="{", headers={"Authorization": authorization})
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_drone_speaks_only_for_itself_and_a_gateway_only_for_its_fleet(service):
    own, other = service.new_fleet(), service.new_fleet()
    drone = service.issue("drone", fleet=own.id, drone="d1")["token"]
    gateway = service.issue("gateway", fleet=own.id)["token"]

    def statuses(token, route):
        paths = [
            f"/v1/fleets/{f.id}/drones/{d}/{route}" for f, d in ((own, "d1"), (own, "d2"), (other, "d1"))
        ]
        return [service.http.post(path, json=REPORT, headers=bearer(token)).status_code for path in paths]

    for route in ("reports", "uploads", "boots"):
        assert statuses(drone, route) == [200, 403, 403]
        assert statuses(gateway, route) == [200, 200, 403]
    smuggled = service.http.post(
        f"/v1/fleets/{own.id}/drones/d1/reports", json=REPORT | {"drone": "d3"}, headers=bearer(drone)
    )
    assert (smuggled.status_code, other.get("/drones")["drones"]) == (422, [])


@pytest.mark.parametrize(
    "request_", [{"role": "drone", "fleet": "f"}, {"role": "gateway"}, {"role": "viewer", "fleet": "f"}]
)
def test_a_scope_that_does_not_fit_the_role_is_refused_not_ignored(service, request_):
    assert service.http.post("/v1/tokens", json={"name": "ana"} | request_).status_code == 422


def test_a_token_is_stored_as_a_hash_and_once_revoked_no_replica_takes_it(own_redis, policy):
    with (
        served(own_redis.url, policy) as one,
        served(own_redis.url, policy) as two,
        own_redis.client() as store,
    ):
        issued = one.issue("viewer")

        def statuses():
            return [
                each.http.get("/v1/me", headers=bearer(issued["token"])).status_code for each in (two, one)
            ]

        assert statuses() == [200, 200]
        store.config_set("rdbcompression", "no")
        everything = b"".join(key + store.dump(key) for key in store.scan_iter() if store.exists(key))
        assert issued["id"].encode() in everything
        assert issued["token"][4:].encode() not in everything
        assert TOKEN.encode() not in everything
        assert statuses() == [200, 200]
        assert one.http.delete(f"/v1/tokens/{issued['id']}").is_success
        assert statuses() == [401, 401]
        entries = two.http.get("/v1/audit").json()["entries"]
        assert [(e["action"], e["author"]) for e in entries] == [
            ("token_revoked", "admin"),
            ("token_issued", "admin"),
        ]


def test_a_token_expires(service):
    issued = service.issue("viewer", expires_in_s=2)
    assert service.http.get("/v1/me", headers=bearer(issued["token"])).json()["name"] == "ana"
    until(lambda: service.http.get("/v1/me", headers=bearer(issued["token"])).status_code == 401)


@pytest.mark.parametrize("role", ["drone", "admin"])
def test_a_noisy_drone_is_refused_while_the_others_are_served(service, role):
    fleet = service.new_fleet(stepped=False)
    noisy = service.issue("drone", fleet=fleet.id, drone="loud")["token"] if role == "drone" else TOKEN
    detection = {"lat": SITE["lat"], "lon": SITE["lon"], "modality": "rgb", "confidence": 0.9}
    heavy = httpx.Request("POST", "/", json=REPORT | {"detections": [detection] * 2_000}).content
    headers = bearer(noisy) | {"Content-Type": "application/json"}

    def shout(_):
        return service.http.post(f"/v1/fleets/{fleet.id}/drones/loud/uploads", content=heavy, headers=headers)

    with ThreadPoolExecutor(8) as threads:
        shouts = threads.map(shout, range(200))
        assert all(fleet.report(f"d{n}", 1)["accepted"] for n in range(50))
        refused = [response for response in shouts if response.status_code == 429]
    assert len(refused) > 20
    assert "100 requests a second for one drone" in refused[0].text
    time.sleep(int(refused[-1].headers["Retry-After"]) + 1)
    assert shout(0).is_success
    fleet.ok("DELETE", "")
