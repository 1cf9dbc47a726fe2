import json
import re

import httpx
import pytest
from pydantic import ValidationError

from cgrdqn.protocol.fleets import FleetSpec
from cgrdqn.protocol.reports import Report, ReportBatch
from cgrdqn.protocol.uploads import Upload
from cgrdqn.scheduling.snapshot import Snapshot
from support.running import ROOT, SITE, served

SNAPSHOT = json.loads((ROOT / "examples/snapshot.json").read_text())
JSON = {"Content-Type": "application/json"}


def examples(service):
    """Each operation's example request, in the order of the page, as far as it says that they work."""
    schema = service.http.get("/openapi.json").json()
    operations = [
        (method.upper(), path, operation)
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    ]
    tags = [[tag["name"]] for tag in schema["tags"]]
    for method, path, operation in sorted(operations, key=lambda found: tags.index(found[2]["tags"])):
        if tags.index(operation["tags"]) > tags.index(["Health"]):
            return
        in_path = [parameter for parameter in operation.get("parameters", []) if parameter["in"] == "path"]
        body = operation.get("requestBody")
        values = {parameter["name"]: parameter["examples"]["example"]["value"] for parameter in in_path}
        in_query = [p for p in operation.get("parameters", []) if p["in"] == "query" and "examples" in p]
        query = {parameter["name"]: parameter["examples"]["example"]["value"] for parameter in in_query}
        yield (
            method,
            str(httpx.URL(path.format(**values), params=query)),
            body and body["content"]["application/json"]["examples"]["example"]["value"],
        )


@pytest.mark.parametrize("store", ["shared", "memory://"])
def test_every_example_works_from_the_top_down(redis_url, policy, store):
    with served(redis_url if store == "shared" else store, policy) as service:
        statuses = {
            (m, p): service.http.request(m, p, json=body).status_code for m, p, body in examples(service)
        }
    assert len(statuses) == 55
    assert set(statuses.values()) <= {200, 204}, statuses


def test_the_description_states_bounds_as_json_schema_does(service):
    description = service.http.get("/openapi.json")
    assert description.json()["components"]["schemas"]["Report"]["properties"]["level"]["maximum"] == 3
    assert not re.search(r'"(ge|gt|le|lt)":', description.text)


def test_the_api_page_loads_from_the_service_alone(service):
    with httpx.Client(base_url=service.url, trust_env=False, follow_redirects=True) as anonymous:
        links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", anonymous.get("/docs").text)
        assert len(links) >= 3
        assert all(link.startswith("/") and anonymous.get(link).status_code == 200 for link in links)


@pytest.mark.parametrize("scheduler", ["cgr-dqn", "myopic", "thrifty", "greedy"])
def test_plan(service, scheduler):
    schedule = service.http.post("/v1/plan", params={"scheduler": scheduler}, json=SNAPSHOT).json()
    assert (schedule["scheduler"], [site["met"] for site in schedule["sites"]]) == (scheduler, [True, False])
    assert [command["drone"] for command in schedule["commands"]] == ["d1", "d2", "d3", "d4"]


def changed(**changes):
    return json.dumps(SNAPSHOT | changes)


def crowd(count):
    return [SITE | {"id": str(number)} for number in range(count)]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        ("", 422, "body: Field required"),
        ("{", 422, "not valid JSON"),
        ("[]", 422, "body: Input should be"),
        (b'{"\xff": 1}', 422, "not valid JSON: invalid unicode"),
        ("[" * 100_000, 422, "recursion limit"),
        (changed(colour="SECRET"), 422, "colour: unknown key"),
        (changed(**{"\ud800": 1}), 422, "not valid JSON"),
        (changed(sites=[]), 422, "sites: "),
        (changed(sites=[SITE, SITE]), 422, "site id 'market' is used twice"),
        (changed(sites=[SITE | {"id": "\ud800"}]), 422, "not valid JSON"),
        (changed(sites=[SITE | {"lat": float("nan")}]), 422, "sites[0].lat: Input should be a finite number"),
        (changed(limits={"max_power_w": 12345}).replace("12345", "1e999"), 422, "limits.max_power_w"),
        (changed(drones=[SITE | {"lat": "SECRET"}]), 422, "drones[0].lat"),
        (changed(drones=[SITE | {"sensors": []}]), 422, "drones[0].sensors"),
        (json.dumps(dict.fromkeys(range(150_000), 0)), 422, "150,002 unknown keys or invalid values"),
        (changed(drones=crowd(2001)), 422, "at most 2000"),
        (changed(drones=crowd(500), sites=crowd(500)), 422, "too crowded"),
        (" " * 2_000_001, 413, "limit of 2,000,000 bytes"),
        ([b" " * 100_000] * 21, 413, "limit of 2,000,000 bytes"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_bad_snapshot_gets_a_short_refusal_that_does_not_echo_it(service, content, status, cause):
    response = service.http.post("/v1/plan", content=content, headers=JSON)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert len(response.text) < 300
    assert "SECRET" not in response.text


def test_other_bad_requests(service):
    def detail(method, path, **request):
        response = service.http.request(method, path, **request)
        assert response.status_code == 422
        return response.json()["detail"]

    assert "Content-Type" in detail("POST", "/v1/plan", content=changed())
    assert "myopic" in detail("POST", "/v1/plan?scheduler=os:system", json=SNAPSHOT)
    assert "myopic" in detail("PUT", "/v1/fleets/f", json={"sites": [SITE], "scheduler": "best"})
    assert "fleet: " in detail("GET", "/v1/fleets/a}:b")
    assert "timezone" in detail("GET", "/v1/fleets/f/schedules?since=2026-01-01T00:00")
    assert "both lat and lon" in detail(
        "POST", "/v1/fleets/f/drones/d/reports", json={"boot": 1, "seq": 1, "lat": 1}
    )


@pytest.mark.parametrize(
    "name", ["a{b}", "a:b", "a%2Fb", "a%5Cb", "%FF", "a%00", "a%0Ab", "%20a", "%2E%2E", "a" * 65]
)
@pytest.mark.parametrize("route", ["/v1/fleets/{}/drones/d1/reports", "/v1/fleets/f/drones/{}/reports"])
def test_an_id_that_cannot_be_is_refused_with_the_rule(service, route, name):
    response = service.http.post(route.format(name), json={"boot": 1, "seq": 1})
    assert response.status_code == (404 if "%2F" in name else 422)
    assert re.search("slash|should match pattern", response.json()["detail"])


def test_a_file_saved_with_a_byte_order_mark_is_still_json(service):
    assert service.http.post("/v1/plan", content=changed().encode("utf-8-sig"), headers=JSON).is_success


@pytest.mark.parametrize(
    "content",
    [
        b'{"boot": NaN, "seq": 1, "SECRET": 1e999}'.replace(b"SECRET", b"lat"),
        b'"\xffSECRET"',
        b"[" * 9_000,
        b"SECRET" * 2_000_000,
    ],
    ids=["not finite", "not UTF-8", "deep", "huge"],
)
def test_every_route_with_a_body_refuses_a_bad_one_briefly(service, content):
    taking_bodies = [(method, path) for method, path, body in examples(service) if body]
    for method, path in [*taking_bodies, ("POST", "/v1/policies/use"), ("POST", "/v1/policies/rollback")]:
        response = service.http.request(method, path, content=content, headers=JSON)
        assert response.status_code == (413 if len(content) > 10_000_000 else 422), path
        assert len(response.text) < 300
        assert "SECRET" not in response.text


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (Upload, {"boot": 1, "seq": 1, "detections": [{}] * 9_000}),
        (Snapshot, {"sites": [{}] * 9_000, "drones": [{}] * 9_000}),
        (FleetSpec, {"sites": [{}] * 9_000, "drones": [{}] * 9_000}),
        (ReportBatch, {"reports": [{}] * 9_000}),
        (Report, {"boot": 1, "seq": 1, "sensors": [0] * 9_000}),
    ],
)
def test_a_long_list_of_bad_items_is_given_up_at_the_first(kind, body):
    with pytest.raises(ValidationError) as raised:
        kind.model_validate_json(json.dumps(body))
    assert raised.value.error_count() < 10
