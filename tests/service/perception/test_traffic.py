"""From uploads to figures, and from figures back to the schedule."""

import csv
import io

import numpy as np
import pytest

from cgrdqn.traffic.flow import flow_vph
from cgrdqn_service.queries import traffic
from support.running import SITE, levels, until

BRIDGE = {"id": "bridge", "lat": 52.5, "lon": 13.5}
UNSEEN = {"id": "far", "lat": 50, "lon": 10}
DEGREES_A_METRE = 1 / 111_270


def cars(site, count, confidence=0.9, **more):
    """In a queue northwards, 7 m apart, as both sensors see them."""
    places = [
        {"lat": site["lat"] + (n - count / 2) * 7 * DEGREES_A_METRE, "lon": site["lon"]} for n in range(count)
    ]
    return [
        place | {"modality": m, "confidence": confidence} | more for place in places for m in ("rgb", "lidar")
    ]


class Watch:
    """Drones over sites, which upload what they are given to see in each slot."""

    def __init__(self, service, drones, **spec):
        self.fleet, self.drones = service.new_fleet(sites=[SITE, BRIDGE, UNSEEN], **spec), drones
        self.fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
        self.slot, self.sent = 0, dict.fromkeys(drones, 0)

    def see(self, slots=1, **detections):
        for _ in range(slots):
            for drone, site in self.drones.items():
                place = {"lat": site["lat"], "lon": site["lon"]}
                self.fleet.report(drone, self.slot, **place)
                if drone in detections:
                    self.sent[drone] += 1
                    self.fleet.upload(drone, self.sent[drone], detections=detections[drone], **place)
            self.slot, schedule = self.slot + 1, self.fleet.step()
        return schedule

    def traffic(self):
        return {site["id"]: site for site in self.fleet.get("/traffic")["sites"]}


def test_three_drones_over_one_car_count_one_an_empty_road_none_and_an_unseen_site_is_unknown(service):
    watch = Watch(service, {"a": SITE, "b": SITE, "c": SITE, "d": BRIDGE})
    watch.see(3, a=cars(SITE, 1), b=cars(SITE, 1), c=cars(SITE, 1), d=[])
    watch.see(2)
    market, bridge, far = watch.traffic().values()
    assert (market["latest"]["detected"], market["latest"]["slot"], market["age_s"]) == (1, 2, 6)
    assert market["latest"]["low"] <= market["latest"]["vehicles"] == pytest.approx(1, abs=0.15)
    assert (market["latest"]["flow_from"], market["latest"]["flow_vph"]) == (
        "dwell",
        pytest.approx(120, rel=0.15),
    )
    assert market["forecast_vph"] == pytest.approx([120] * 4, rel=0.2)
    assert bridge["latest"]["vehicles"] < 0.5
    assert far == {"id": "far", "latest": None, "age_s": None, "forecast_vph": [None] * 4}
    assert [figure["slot"] for figure in watch.fleet.get("/sites/market/traffic")["figures"]] == [2, 1, 0]

    exported = service.cli("traffic", "--fleet", watch.fleet.id, "--csv").stdout
    assert [(row["site"], row["detected"]) for row in csv.DictReader(io.StringIO(exported))] == [
        ("market", "1"),
        ("bridge", "0"),
        ("far", ""),
    ]


def test_speeds_give_the_flow_where_drones_know_them(service):
    watch = Watch(service, {"a": SITE})
    watch.see(a=cars(SITE, 4, north_m_s=10, east_m_s=0))
    figure = watch.traffic()["market"]["latest"]
    assert (figure["flow_from"], figure["speed_m_s"]) == ("speed", 10)
    assert figure["flow_vph"] == pytest.approx(flow_vph(figure["vehicles"], 10, 50, 30)[0], abs=1)


def test_a_late_scan_is_fused_into_the_slot_in_which_it_was_taken(service):
    watch = Watch(service, {"a": SITE, "b": SITE})
    watch.see(a=cars(SITE, 2))
    watch.fleet.upload("b", 1, detections=cars(SITE, 4), age_ms=2_000, lat=SITE["lat"], lon=SITE["lon"])
    watch.see()
    (figure,) = watch.fleet.get("/sites/market/traffic")["figures"]
    assert figure["flow_vph"] == pytest.approx(figure["vehicles"] * 3600 / 30, abs=1)
    assert [(figure["slot"], figure["detected"])] == [(0, 4)]


def test_quarter_hours_outlive_the_detail_and_feed_the_forecast(service, monkeypatch):
    watch, given = Watch(service, {"a": SITE}, slot_s=300, retention_s=3_600), []
    watch.see(9, a=cars(SITE, 5))
    watch.see(6, a=[])
    watch.see(15)
    monkeypatch.setattr(traffic, "forecast", lambda flows, steps: given.append(flows) or np.zeros(steps))
    assert watch.fleet.get("/traffic", site="market")["sites"][0]["latest"] is None
    (flows,) = given
    assert 11 <= len(flows) <= 12  # 30 slots of five minutes, which may begin within a quarter-hour.
    assert flows[:3] == pytest.approx([5 * 3600 / 30] * 3, rel=0.35)
    assert flows[4] < 60
    assert np.isnan(flows[6:]).all()


@pytest.mark.parametrize(("busy", "quiet"), [("m", "b"), ("b", "m")])
def test_fused_traffic_weights_the_sites_unless_flows_are_given(service, busy, quiet):
    watch = Watch(service, {"m": SITE, "b": BRIDGE}, slot_s=60)
    watch.see(3, **{busy: cars(watch.drones[busy], 10), quiet: cars(watch.drones[quiet], 1)})

    def weights():
        sites = watch.fleet.get("/view", slot=watch.see()["slot"])["sites"]
        return {site["id"][0]: site["weight"] for site in sites}

    assert (fused := weights())[busy] > 2 * fused[quiet]
    watch.fleet.ok("PUT", "/traffic", {"flow_vph": {watch.drones[quiet]["id"]: 9_000}})
    assert (given := weights())[busy] < given[quiet]


@pytest.mark.parametrize("adapts", [True, False])
def test_a_detector_that_grows_unsure_lowers_its_confidence_until_that_passes(service, adapts):
    watch = Watch(service, {"a": SITE}, slot_s=120, perception={"adapt_confidence": adapts})
    watch.see(12, a=cars(SITE, 12, confidence=0.6) * 8)
    assert watch.fleet.get()["confidence"] == {"rgb": 0.98, "lidar": 0.92}
    assert levels(watch.see(a=[]))["a"] == 3
    murky = [
        d | {"confidence": 0.3} if d["modality"] == "rgb" else d for d in cars(SITE, 12, confidence=0.6) * 8
    ]
    watch.see(3, a=murky)
    confidence = watch.fleet.get()["confidence"]
    assert (confidence["rgb"] < 0.9, confidence["lidar"]) == (adapts, 0.92)
    watch.see(4)
    assert watch.fleet.get()["confidence"]["rgb"] == 0.98


def test_a_live_fleets_uploads_are_fused_without_a_request(service):
    fleet, place = service.new_fleet(stepped=False, slot_s=0.3), {"lat": SITE["lat"], "lon": SITE["lon"]}
    fleet.report("d1", 1)
    fleet.upload("d1", 1, detections=cars(SITE, 3), **place)
    assert until(lambda: fleet.get("/traffic")["sites"][0]["latest"])["detected"] == 3
