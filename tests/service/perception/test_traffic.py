"""From uploads to figures, and from detectors' scores back to the schedule."""

import csv
import io

import pytest

from support.running import SITE, levels, until
from support.uploads import cars

BRIDGE = {"id": "bridge", "lat": 52.5, "lon": 13.5}
UNSEEN = {"id": "far", "lat": 50, "lon": 10}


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
    assert (market["flow"]["basis"], market["forecast_vph"]) == ("unknown", [None] * 4)  # None was counted.
    assert bridge["latest"]["vehicles"] < 0.5
    assert (far["latest"], far["age_s"], far["forecast_vph"]) == (None, None, [None] * 4)
    assert [figure["slot"] for figure in watch.fleet.get("/sites/market/traffic")["figures"]] == [2, 1, 0]

    exported = service.cli("traffic", "--fleet", watch.fleet.id, "--csv").stdout
    assert [(row["site"], row["detected"]) for row in csv.DictReader(io.StringIO(exported))] == [
        ("market", "1"),
        ("bridge", "0"),
        ("far", ""),
    ]


def test_a_figure_has_a_speed_where_drones_know_it(service):
    watch = Watch(service, {"a": SITE})
    watch.see(a=cars(SITE, 4, north_m_s=10, east_m_s=0))
    figure = watch.traffic()["market"]["latest"]
    assert figure["speed_m_s"] == 10


def test_a_late_scan_is_fused_into_the_slot_in_which_it_was_taken(service):
    watch = Watch(service, {"a": SITE, "b": SITE})
    watch.see(a=cars(SITE, 2))
    watch.fleet.upload("b", 1, detections=cars(SITE, 4), age_ms=2_000, lat=SITE["lat"], lon=SITE["lon"])
    watch.see()
    (figure,) = watch.fleet.get("/sites/market/traffic")["figures"]
    assert [(figure["slot"], figure["detected"])] == [(0, 4)]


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
