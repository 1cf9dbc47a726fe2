import asyncio
import csv
import io
import os
import time
from contextlib import closing
from functools import partial
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from cgrdqn.errors import InputError, UnavailableError
from cgrdqn_service.job_process import JobProcess
from cgrdqn_service.store import Store
from support.archiving import post_bins
from support.counted import crossroads_bin, junction, quarter

CITY_COUNTS = "site,time,count\n" + "".join(f"{s},2025-05-12 0{h}:00,{s}00\n" for s in "45" for h in "78")


def counted_fleet(service, redis_url):
    """On a Monday in Berlin, `market` was counted from 07:00 to 08:00. It is now 09:05."""
    if redis_url == "memory://":
        pytest.skip("only a Redis server can be given bins from outside")
    sites = [junction(name="Market Square").model_dump(), junction("=a/b").model_dump()]
    fleet = service.new_fleet(sites=sites, simulated=True, starts_at="2025-05-12T09:05:00+02:00")

    async def put():
        store = Store(redis_url)
        await post_bins(
            store, fleet.id, [crossroads_bin(quarter(28 + n), NBT=100 + 10 * n) for n in range(4)]
        )
        await store.aclose()

    asyncio.run(put())
    return fleet


@pytest.fixture(scope="module")
def fleet(service, redis_url):
    return counted_fleet(service, redis_url)


@pytest.mark.parametrize(
    ("period", "since", "until"),
    [
        ({}, "12T07:00", "12T09:15"),
        ({"date": "2025-05-12"}, "12T00:00", "12T09:15"),
        ({"since": "2025-05-10", "until": "2025-05-11"}, "10T00:00", "12T00:00"),
        ({"since": "2025-05-12T07:20", "until": "2025-05-12T05:31Z"}, "12T07:15", "12T07:45"),
    ],
)
def test_a_period_is_in_the_fleets_zone_and_in_whole_quarter_hours(fleet, period, since, until):
    found = fleet.get("/counts", **period)
    assert (found["since"], found["until"]) == (f"2025-05-{since}:00+02:00", f"2025-05-{until}:00+02:00")


def test_a_day_that_begins_at_this_instant_is_not_empty(service):
    fleet = service.new_fleet(starts_at="2025-05-12T00:00:00+02:00")
    assert fleet.get("/counts", date="2025-05-12")["bins"] == []


def test_counts_come_as_csv(fleet):
    rows = list(csv.DictReader(io.StringIO(fleet.call("GET", "/counts", format="csv").text)))
    assert list(rows[0].values()) == [
        *("market", "simulated", "2025-05-12T07:00:00+02:00", "900.0", "NB", "through", "NB", "car", "100")
    ]
    assert sum(int(row["vehicles"]) for row in rows) == 460


def test_the_report_is_compared_with_a_file_that_is_sent(fleet):
    path = f"/v1/fleets/{fleet.id}/report"
    market, other = fleet.http.post(path, content=CITY_COUNTS, params={"alias": "market=5"}).json()["sites"]
    assert (market["peaks"][0]["vehicles"], market["peaks"][0]["factor"]) == (460, 460 / 520)
    assert market["comparison"]["agreement"][0]["error_pct"] == 8
    assert (other["seen"]["basis"], other["comparison"]["hours"]) == ("unknown", [])
    for form, cause in (("html", "the file: "), ("sumo", "the file: it is not a whole SUMO network")):
        refused = fleet.http.post(path, content=b"\x89PNG", params={"format": form})
        assert (refused.status_code, refused.json()["detail"][: len(cause)]) == (422, cause)


def test_a_download_has_a_plain_name_and_notes_what_it_leaves_out(fleet):
    headers = fleet.call("GET", "/report", format="utdf", site="=a/b").headers
    assert (
        headers["Content-Disposition"]
        == f'attachment; filename="counts-{fleet.id}-2025-05-12-simulated.utdf.csv"'
    )
    assert unquote(headers["Report-Notes"]).endswith("Left out: 1 unknown of 1 bins. INTID 1 is '=a/b'.")


def test_the_diagram_is_svg_of_a_peak_hour_or_of_all_that_was_seen(fleet):
    def texts(site, **query):
        return list(
            ElementTree.fromstring(fleet.call("GET", f"/sites/{site}/diagram", **query).text).itertext()
        )

    assert {"NBT 460", "460 vehicles counted, PHF 0.88"} < set(texts("market", peak="morning"))
    assert {"NBT 210", "Seen in 30 min watched"} < set(texts("market", until="2025-05-12T07:30"))
    assert "NBT ?" in texts("=a/b")
    assert fleet.call("GET", "/sites/market/diagram", peak="evening").status_code == 404


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"since": "1999-01-01"}, 422, "over the limit of 100"),
        ({"since": "20250512"}, 422, "expected a day or a time"),
        ({"date": "2025-02-30"}, 422, "expected a day"),
        ({"date": "2025-05-12", "until": "2025-05-12"}, 422, "not both"),
        ({"since": "2025-05-12", "until": "2025-05-10"}, 422, "is empty"),
        ({"site": "gone"}, 404, "no such site: 'gone'"),
        ({"alias": "gone=1"}, 422, "expected SITE=ID"),
    ],
)
def test_a_refusal_names_its_cause(fleet, query, status, cause):
    refused = fleet.call("GET", "/report", **query)
    assert refused.status_code == status
    assert cause in refused.json()["detail"]


@pytest.mark.trial
def test_a_report_too_large_to_hold_is_the_same_from_the_command_and_the_api(service, fleet, tmp_path):
    period = {"since": "2025-03-20", "until": "2025-05-12"}  # Two sites for 54 days.
    served = fleet.call("GET", "/report", format="utdf", **period)
    assert served.headers["Content-Encoding"] == "gzip"
    words = (f"--{name}={day}" for name, day in period.items())
    done = service.cli("report", "--fleet", fleet.id, "--out", tmp_path / "a.utdf", *words)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "a.utdf").read_bytes() == served.content
    assert '05/12/2025,="0745",1,0,130,' in served.text


def test_a_deleted_fleet_is_still_reported_and_still_simulated(service, redis_url):
    fleet = counted_fleet(service, redis_url)
    fleet.ok("DELETE", "")
    found = fleet.get("/report", date="2025-05-12")
    assert (found["simulated"], [site["seen"]["vehicles"] for site in found["sites"]]) == (True, [460])


def test_the_command_writes_each_form_and_sums_up(service, fleet, tmp_path):
    (city := tmp_path / "city.csv").write_text(CITY_COUNTS)
    files = {"a.HTML": b"<!doctype html>", "a.xlsx": b"PK", "a.utdf.csv": b"Turning Movement Count,Simulated"}
    outs = [f"--out={tmp_path / name}" for name in files]
    done = service.cli("report", "--fleet", fleet.id, "--compare", city, "--alias", "market=5", *outs)
    assert done.returncode == 0, done.stderr
    assert {name: (tmp_path / name).read_bytes()[: len(start)] for name, start in files.items()} == files
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "Market Square Mon 12 May 2025 07:00\u201308:00 460 counted 0.88" in lines
    assert "site counted 1 8.0 1.83 100.0 %" in lines
    assert "INTID 5 is 'market', 1 is '=a/b'." in done.stderr


def test_jobs_run_in_a_child_at_low_priority_which_is_replaced_if_it_dies_or_overruns():
    async def run(patient, hasty):
        first = await patient.run(os.getpid)
        assert await patient.run(partial(os.nice, 0)) > os.nice(0)
        with pytest.raises(UnavailableError, match="ended"):
            await patient.run(partial(os._exit, 1))
        assert await patient.run(os.getpid) not in (first, os.getpid())
        with pytest.raises(InputError, match="over the limit"):
            await hasty.run(partial(time.sleep, 100))

    with closing(JobProcess(60)) as patient, closing(JobProcess(0.01)) as hasty:
        asyncio.run(run(patient, hasty))
