"""A drone whose detections are wrong harms only its own part, and is flagged."""

import numpy as np
import pytest

from cgrdqn.model.geodesy import displace
from cgrdqn.perception.fusion.views import spread_points
from support.flags import flags_of
from support.running import SITE, levels

HERE = {"lat": SITE["lat"], "lon": SITE["lon"]}
NULL_ISLAND = {"lat": 0, "lon": 0}
BOTH = ("rgb", "lidar")
CLEAR = {"rgb": 0.98, "lidar": 0.92}


def seen(north_east_m, sensors=BOTH, confidence=0.9, near=HERE):
    """An upload's detections. Two sensors together can send only 1,000 each."""
    places = displace(np.tile([near["lat"], near["lon"]], (len(north_east_m), 1)), np.array(north_east_m))
    found = [{"lat": lat, "lon": lon, "confidence": confidence} for lat, lon in places.tolist()]
    return [each | {"modality": m} for each in found[: 2_000 // len(sensors)] for m in sensors]


def queue(count, **options):
    return HERE | {"detections": seen([(7.0 * (n - count // 2), 3) for n in range(count)], **options)}


def phantoms(count, within_m=48, sensors=BOTH):
    return {"detections": seen(within_m * spread_points(count), sensors)}


class Flight:
    """Drones that hover over the site, say that they are on, and upload what they are given."""

    def __init__(self, service, *drones, **spec):
        self.fleet, self.drones, self.slot, self.sent = service.new_fleet(**spec), drones, 0, 0
        self.fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
        self.fly(2)  # The first slot with a schedule is slot 2.

    def upload(self, **uploads):
        for drone, upload in uploads.items():
            self.sent += 1
            self.fleet.upload(drone, self.sent, **upload)

    def fly(self, slots=1, **uploads):
        for _ in range(slots):
            for drone in self.drones:
                self.fleet.report(drone, self.slot, level=3)
            self.upload(**uploads)
            self.slot, schedule = self.slot + 1, self.fleet.step()
        return schedule

    def traffic(self):
        return self.fleet.get("/traffic")["sites"][0]

    def counts(self):
        return [count["vehicles"] for count in self.fleet.get("/sites/market/vehicles")["counts"]]

    def confidence(self):
        return self.fleet.get()["confidence"]


def assert_about(count, traffic):
    figure = traffic["latest"]
    assert figure["vehicles"] == pytest.approx(count, rel=0.1)
    assert count - 2 <= figure["low"] <= count <= figure["high"] <= count + 3


@pytest.mark.parametrize("honest", ["a", "abc"])
@pytest.mark.parametrize("sensors", [BOTH, ("rgb",)])
@pytest.mark.parametrize(("count", "within_m"), [(2_000, 0), (2_000, 48), (200, 48), (40, 0), (40, 48)])
def test_phantoms_are_not_counted(service, honest, sensors, count, within_m):
    flight = Flight(service, *honest, "x")
    flight.fly(2, x=HERE | phantoms(count, within_m, sensors), **dict.fromkeys(honest, queue(5)))
    assert_about(5, flight.traffic())
    assert flight.counts() == [5, 5]
    is_possible = within_m and count <= 200
    assert flags_of(flight.fleet) == {"x": ["phantom_vehicles" if is_possible else "impossible_scan"]}


@pytest.mark.parametrize("count", [2_000, 40])
@pytest.mark.parametrize("how", ["no position", "nobody has a position", "commanded on"])
def test_a_position_or_a_lease_lends_phantoms_no_weight(service, how, count):
    flight, honest = Flight(service, "a", "x"), queue(5)
    if how == "commanded on":
        assert flight.fleet.override("drone", drone="x", level=3).is_success
        assert [c["level"] for c in flight.fly()["commands"] if c["drone"] == "x"] == [3]
    if how == "nobody has a position":
        honest = {"detections": honest["detections"]}
    flight.fly(a=honest, x=phantoms(count) | (HERE if how == "commanded on" else {}))
    assert_about(5, flight.traffic())
    assert list(flags_of(flight.fleet)) == ["x"]


def test_phantoms_are_not_counted_in_a_slot_with_no_schedule(service):
    fleet = service.new_fleet()
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    for drone, upload in {"a": {"detections": queue(5)["detections"]}, "x": phantoms(60)}.items():
        fleet.report(drone, 1, level=3)
        fleet.upload(drone, 1, **upload)
    fleet.step()
    assert_about(5, fleet.get("/traffic")["sites"][0])
    assert flags_of(fleet) == {"x": ["phantom_vehicles"]}


@pytest.mark.parametrize(("level", "flags"), [(0, {}), (3, {"a": ["phantom_vehicles"]})])
def test_with_no_schedule_a_witness_answers_only_for_the_level_that_it_reported(service, level, flags):
    fleet = service.new_fleet()
    fleet.ok("PUT", "/weather", {"sun_elevation_deg": 45})
    for drone, running, found in (("a", 3, 14), ("b", level, 3)):
        fleet.report(drone, 1, level=running)
        fleet.upload(drone, 1, **queue(found))
    fleet.step()
    assert flags_of(fleet) == flags


@pytest.mark.parametrize(("level", "flags"), [(0, {}), (3, {"a": ["phantom_vehicles"]})])
def test_a_witness_that_is_commanded_off_is_not_held_to_the_top_level(service, level, flags):
    flight = Flight(service, "a", "b")
    assert flight.fleet.override("drone", drone="b", level=level).is_success
    flight.fly(3)
    flight.fly(a=queue(14), b=queue(3))
    assert flags_of(flight.fleet) == flags


def test_a_flagged_drone_is_not_believed_alone_until_its_counts_are_usual_again(service):
    flight = Flight(service, "a", "x", slot_s=20)
    flight.fly(a=queue(5), x=HERE | phantoms(200))
    checked = flight.traffic()["latest"]
    flight.fly(5, x=HERE | phantoms(200))  # Longer than a flag lasts.
    assert (flight.traffic()["latest"], flight.counts()) == (checked, [5])
    assert flags_of(flight.fleet)["x"] == ["phantom_vehicles"]
    flight.fly(x=queue(7))
    assert flight.traffic()["latest"]["detected"] == 7
    flight.fly(4, x=queue(7))
    assert "x" not in flags_of(flight.fleet)


def test_a_slot_has_no_count_until_it_is_fused(service):
    flight = Flight(service, "a", "x", "y")
    flight.fly(a=queue(5), x=phantoms(200))
    flight.upload(a=queue(4), x=phantoms(200), y=phantoms(2_000))
    assert flight.counts() == [5]
    flight.fly()
    assert flight.counts() == [4, 5]
    assert flight.fleet.get("/sites")["sites"][0]["last_count"]["vehicles"] == 4


def test_phantoms_that_arrive_a_slot_late_are_not_counted_either(service):
    flight = Flight(service, "a", "x")
    flight.fly(a=queue(5))
    flight.fly(x=phantoms(200) | {"age_ms": 2_000})
    assert flight.counts() == [5]
    assert_about(5, flight.traffic())


@pytest.mark.parametrize("count", [5, 12])
@pytest.mark.parametrize("honest", ["a", "ab"])
def test_a_blind_drone_does_not_empty_the_road(service, honest, count):
    flight = Flight(service, *honest, "x")
    flight.fly(x=HERE, **dict.fromkeys(honest, queue(count)))
    assert_about(count, flight.traffic())
    assert flags_of(flight.fleet) == ({"x": ["missed_vehicles"]} if honest == "ab" else {})


def test_an_unusual_crowd_against_an_empty_road_needs_a_third_drone(service):
    flight = Flight(service, "a", "b", "x")
    flight.fly(a=HERE, x=HERE | phantoms(200))
    assert (flight.traffic()["latest"], flags_of(flight.fleet)) == (None, {})
    flight.fly(a=HERE, b=HERE, x=HERE | phantoms(200))
    assert (flight.traffic()["latest"]["vehicles"], flags_of(flight.fleet)) == (
        0,
        {"x": ["phantom_vehicles"]},
    )


def test_a_lone_drone_counts_a_full_car_park_but_not_more_than_can_stand(service):
    flight = Flight(service, "x")
    flight.fly(x=HERE | phantoms(2_000, sensors=("rgb",)))
    assert (flight.traffic()["latest"], flight.counts()) == (None, [])
    assert flags_of(flight.fleet) == {"x": ["impossible_scan"]}

    bays = np.array([(2.3 * row, 4.8 * column) for row in range(-21, 22) for column in range(-10, 11)])
    parked = bays[np.hypot(*bays.T) < 48]
    flight = Flight(service, "a")
    flight.fly(a=HERE | {"detections": seen(np.random.default_rng(0).normal(parked, 0.5))})
    assert flight.traffic()["latest"]["vehicles"] == pytest.approx(len(parked), rel=0.1)
    assert (flight.counts(), flags_of(flight.fleet)) == ([round(flight.traffic()["latest"]["vehicles"])], {})


@pytest.mark.parametrize("origin", [{}, HERE, NULL_ISLAND])
def test_weak_detections_at_0_0_change_nothing(service, origin):
    stray = origin | {"detections": seen(300 * spread_points(1_000), confidence=0.26, near=NULL_ISLAND)}
    flights = [Flight(service, "a", "x", slot_s=120) for _ in range(2)]
    for flight in flights:
        flight.fly(4, a=queue(12))
    plain, disturbed = flights[0].fly(2, a=queue(12)), flights[1].fly(2, a=queue(12), x=stray)
    assert flights[1].confidence() == CLEAR
    assert disturbed["power_w"] == plain["power_w"]
    assert flights[1].traffic()["latest"]["vehicles"] == flights[0].traffic()["latest"]["vehicles"]
    assert flags_of(flights[1].fleet) == {"x": ["stray_detections"]}


def lot(confidence):
    return HERE | {"detections": seen(48 * spread_points(60), confidence=confidence)}


@pytest.mark.parametrize(
    ("drones", "before", "after", "falls"),
    [
        ("ax", {"a": 0.9, "x": 0.9}, {"a": 0.9, "x": 0.3}, False),
        ("ax", {"x": 0.9}, {"x": 0.3}, False),
        ("abx", {"a": 0.5, "b": 0.5, "x": 1}, {"a": 0.5, "b": 0.5}, False),
        ("ab", {"a": 0.9, "b": 0.6}, {"a": 0.45, "b": 0.3}, True),
        ("abx", {"a": 0.9, "b": 0.9, "x": 0.9}, {"a": 0.4, "b": 0.4, "x": 1}, True),
        ("abcd", {"a": 0.9, "b": 0.9}, dict.fromkeys("abcd", 0.4), True),
    ],
    ids=["one weak", "only the weak one on", "one strong", "fog", "fog but for one", "fog with newcomers"],
)
def test_confidence_falls_only_when_most_detectors_grow_unsure(service, drones, before, after, falls):
    flight = Flight(service, *drones, slot_s=120)
    flight.fly(6, **{drone: lot(score) for drone, score in before.items()})
    flight.fly(2, **{drone: lot(score) for drone, score in after.items()})
    confidence = flight.confidence()
    assert all(confidence[m] < CLEAR[m] - 0.03 for m in BOTH) if falls else confidence == CLEAR


def test_a_drone_whose_scans_are_all_set_aside_achieves_nothing_and_is_relieved(service):
    flight = Flight(service, "a", "b", limits={"max_active": 1})
    uploads = {"a": HERE | phantoms(2_000), "b": queue(5)}
    chosen = [levels(flight.fly(**uploads)) for _ in range(8)]
    assert (chosen[0], chosen[-1]) == ({"a": 3, "b": 0}, {"a": 0, "b": 3})
    faults = flight.fleet.get("/drones")["drones"][0]["faults"]
    assert [fault["kind"] for fault in faults] == ["no_uploads", "impossible_scan"]
