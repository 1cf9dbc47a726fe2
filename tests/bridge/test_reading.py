"""Frames, logs and telemetry, with no service."""

import gzip

import pytest

from cgrdqn.bridge.choices import Choices
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats, Packer, mavlink
from cgrdqn.bridge.mavlink.tlog import read_tlog
from cgrdqn.bridge.registry import Registry
from cgrdqn.errors import InputError

BERLIN = 524_356_000, 135_434_000


def heartbeat(kind=2, autopilot=3, armed=True, status=4):
    return mavlink.MAVLink_heartbeat_message(kind, autopilot, 128 * armed, 0, status, 3)


def position(lat=BERLIN[0], lon=BERLIN[1], uptime_ms=90_000):
    return mavlink.MAVLink_global_position_int_message(uptime_ms, lat, lon, 0, 0, 150, -250, 0, 0)


def gps(fix_type=3, vel=500, cog=9_000):
    return mavlink.MAVLink_gps_raw_int_message(0, fix_type, *BERLIN, 0, 0, 0, vel, cog, 9)


def status(battery_pct, voltage_mv=15_000):
    return mavlink.MAVLink_sys_status_message(0, 0, 0, 900, voltage_mv, -1, battery_pct, *[0] * 6)


def pack(number, battery_pct, function=0):
    return mavlink.MAVLink_battery_status_message(number, function, 0, 0, [0] * 10, 0, 0, 0, battery_pct)


def computer(*cores_pct):
    kind = mavlink.MAVLink_onboard_computer_status_message
    lengths = dict(zip(kind.ordered_fieldnames, kind.array_lengths, strict=True))
    fields = {name: [0] * length if length else 0 for name, length in lengths.items()}
    return kind(**fields | {"cpu_cores": [*cores_pct, *[255] * (8 - len(cores_pct))]})


def frame(message, system=1, component=1, **version):
    return Packer(system, component).pack(message, **version)


def heard(*frames):
    registry = Registry(Choices(), lambda *_: None)
    for each in frames:
        for message in Deframer(registry.stats).feed(each if isinstance(each, bytes) else frame(each)):
            registry.take(message, None, 0)
    return registry


def report(*frames, at_s=1):
    return heard(*frames).by_system[1].report(1, 1, at_s)


def test_a_report_has_the_aircrafts_figures_in_our_units():
    said = report(heartbeat(), position(), status(73), frame(computer(20, 60), component=191))
    assert (said.lat, said.lon, said.north_m_s, said.east_m_s) == (52.4356, 13.5434, 1.5, -2.5)
    assert (said.battery_pct, said.load, said.lost) == (73, 0.4, False)


@pytest.mark.parametrize(
    ("messages", "battery_pct"),
    [
        ([], None),
        ([status(-1)], None),
        ([status(0, voltage_mv=0)], None),
        ([status(0)], 0),
        ([status(-1), pack(0, 60), pack(1, 40), pack(2, -1), pack(3, 5, function=4)], 40),
    ],
)
def test_unknown_stays_unknown(messages, battery_pct):
    said = report(heartbeat(), *messages)
    assert (said.battery_pct, said.load, said.lat) == (battery_pct, None, None)


@pytest.mark.parametrize(
    "messages",
    [
        [heartbeat(), position(0, 0)],
        [heartbeat(), position(12, -30)],
        [heartbeat(), position(2**31 - 1, 2**31 - 1)],
        [heartbeat(), position(), gps(fix_type=1)],
        [heartbeat(armed=False), position()],
        [heartbeat(status=3), position()],
        [heartbeat(autopilot=12), position(), mavlink.MAVLink_extended_sys_state_message(0, 1)],
        [heartbeat(), frame(position(), component=154)],
    ],
)
def test_on_the_ground_or_without_a_fix_there_is_no_position(messages):
    assert report(*messages).lat is None


def hovering(height_m, sink_cm_s=0):
    return mavlink.MAVLink_global_position_int_message(0, *BERLIN, 0, height_m * 1000, 1, 0, sink_cm_s, 0)


def throttle(pct):
    return mavlink.MAVLink_vfr_hud_message(0, 0, 0, pct, 0, 0)


@pytest.mark.parametrize("beat", [{"status": 5}, {"status": 6}, {"autopilot": 12}])
@pytest.mark.parametrize(
    ("messages", "flying"),
    [
        ([hovering(0)], False),
        ([hovering(-8)], False),
        ([hovering(15), throttle(0)], False),
        ([hovering(15), mavlink.MAVLink_extended_sys_state_message(0, 1)], False),
        ([hovering(5)], True),
        ([hovering(1), throttle(45)], True),
        ([hovering(1, sink_cm_s=50)], True),
        ([hovering(-8), throttle(35)], True),
    ],
)
def test_where_the_heartbeat_does_not_tell_of_a_landing_its_motion_does(beat, messages, flying):
    assert (report(heartbeat(**beat), *messages).lat is not None) == flying


def test_only_flight_batteries_with_a_reading_count():
    gimbals, smart = frame(pack(0, 4), component=154), frame(pack(0, 70), component=180)
    assert report(heartbeat(), status(0, voltage_mv=12), pack(0, 0), gimbals, smart).battery_pct == 70


@pytest.mark.parametrize(("autopilot", "companion"), [(1, 191), (2, 1)])
def test_the_component_with_the_fix_is_followed(autopilot, companion):
    beats = [frame(heartbeat(armed=False), component=companion), frame(heartbeat(), component=autopilot)]
    fix = frame(position(), component=autopilot)
    assert report(*beats, fix, *beats, fix).lat == 52.4356


def capture(image_status=0, interval_s=0, count=0):
    return mavlink.MAVLink_camera_capture_status_message(0, image_status, 0, interval_s, 0, 0, count)


def picture(number, at_s):
    return mavlink.MAVLink_camera_image_captured_message(
        int(at_s * 1e3), 0, 0, 0, 0, 0, 0, [0] * 4, number, 1, b""
    )


@pytest.mark.parametrize(
    ("each_second", "levels"),
    [
        pytest.param(lambda s: [capture(0, 1, s)], (2, 2), id="endless"),
        pytest.param(lambda s: [capture(0, 1, 5)], (0, 0), id="counted, and long over"),
        pytest.param(lambda s: [capture(2 * (s < 3), 1, min(s, 3))], (0, 0), id="counted, and just over"),
        pytest.param(lambda s: [capture(0, 1.5, s)], (1, 2), id="between two levels"),
        pytest.param(lambda s: [capture(0, 10, s // 10)], (0, 1), id="slower than any level"),
        pytest.param(lambda s: [capture(), picture(s, s)], (2, 2), id="triggered by distance"),
        pytest.param(lambda s: [picture(s, s)] * (s % 3 == 0) * 2, (2, 2), id="lost and copied messages"),
        pytest.param(lambda s: [picture(s, s)] * (s < 5), (0, 0), id="pictures that stopped"),
        pytest.param(lambda s: [frame(capture(3, 2), component=100)], (1, 1), id="a camera of its own"),
        pytest.param(lambda s: [frame(capture(0, 2), component=100)], (0, 0), id="which is idle"),
        pytest.param(lambda s: [], (0, 3), id="nothing shown"),
    ],
)
def test_the_levels_that_a_camera_is_confirmed_at_and_may_be_at(each_second, levels):
    registry = heard()
    for second in range(1, 13):
        for each in (heartbeat(), position(), *each_second(second)):
            [message] = Deframer(LinkStats()).feed(each if isinstance(each, bytes) else frame(each))
            registry.take(message, None, second)
    said = registry.by_system[1].report(1, 1, 12)
    assert (said.confirmed_level, said.level) == levels


def test_the_receivers_own_fix_serves_where_there_is_no_other():
    said = report(heartbeat(), gps())
    assert (said.lat, said.north_m_s, said.east_m_s) == pytest.approx((52.4356, 0, 5))
    assert report(heartbeat(), gps(vel=65_535)).east_m_s == 0


def test_only_aircraft_are_drones():
    registry = heard(
        frame(heartbeat(6, 8), 255, 190),
        frame(heartbeat(6, 3), 254, 1),
        frame(heartbeat(26, 3), 1, 154),
        frame(heartbeat(30, 8), 1, 100),
        frame(heartbeat(10), 9),
        frame(heartbeat(), 1, version_1=True),
        frame(heartbeat(1, 12), 2),
    )
    assert [aircraft.id for aircraft in registry.by_system.values()] == ["mav1", "mav2"]
    assert set(registry.others.values()) == {"gcs", "gimbal", "camera", "ground_rover"}


def test_a_watched_payload_is_never_reported_as_off_unless_it_is_seen_to_be():
    idle = mavlink.MAVLink_camera_capture_status_message(0, 0, 0, 0, 0, 0)
    each_second = mavlink.MAVLink_camera_capture_status_message(0, 2, 0, 1, 0, 0)
    said = [report(heartbeat(), position(), *shown) for shown in ([], [idle], [each_second])]
    assert [(each.level, each.observed_level) for each in said] == [(3, None), (0, 0), (2, 2)]
    assert {each.acknowledged_level for each in said} == {None}


def test_a_stream_may_be_cut_anywhere_and_damage_costs_only_the_damaged_frame():
    damaged = bytearray(frame(status(50)))
    damaged[1] = 200  # Its length now reaches over the frames that follow.
    stream = b"".join([bytes(damaged), *(frame(status(n), version_1=bool(n % 2)) for n in range(20))])
    scanner = Deframer(stats := LinkStats())
    messages = [message for byte in stream for message in scanner.feed(bytes([byte]))]
    assert [message.battery_remaining for message in messages] == list(range(20))
    assert (stats.frames, stats.corrupt_fragments) == (20, 1)


def test_signed_frames_and_other_dialects_are_not_damage():
    signer = mavlink.MAVLink(None, 1, 1)
    signer.signing.secret_key, signer.signing.sign_outgoing = bytes(32), True
    foreign = bytes([0xFD, 2, 0, 0, 0, 1, 1, 0xEE, 0xEE, 0x0E, 1, 2, 3, 4])
    messages = Deframer(stats := LinkStats()).feed(status(1).pack(signer) + foreign + frame(status(2)))
    assert [message.battery_remaining for message in messages] == [1, 2]
    assert stats.corrupt_fragments == 0


def test_a_logs_time_neither_leaps_nor_runs_back_and_its_end_may_be_cut(tmp_path):
    stamps_s = [5, 6, 1.7e9, 1.7e9 + 2, 1.7e9 + 1.5, 1.7e9 + 3, 100, 101, 102]
    content = b"".join(int(stamp * 1e6).to_bytes(8) + frame(heartbeat()) for stamp in stamps_s)
    (path := tmp_path / "cut.tlog").write_bytes(content[:-3])
    stats = LinkStats()
    assert [at_s for at_s, _ in read_tlog(path, stats)] == [0, 1, 1, 3, 3, 4, 4, 5]
    assert (stats.clock_jumps, stats.corrupt_fragments) == (2, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"ULog\xfe\xfd" * 99, "no MAVLink"),
        (gzip.compress(bytes(8) + frame(heartbeat()), mtime=0), "gzip"),
        (b"".join(frame(status(n % 100, n)) for n in range(500)), "raw stream"),
    ],
    ids=["empty", "ulog", "gzip", "raw"],
)
def test_what_is_no_log_is_refused_by_name(tmp_path, content, cause):
    (path := tmp_path / "x.tlog").write_bytes(content)
    with pytest.raises(InputError, match=f"x.tlog: .*{cause}"):
        list(read_tlog(path, LinkStats()))
