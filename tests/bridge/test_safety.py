"""What can never be sent, and what is never believed."""

import os
import socket
from contextlib import closing

import pytest

from cgrdqn.bridge.mavlink.commands import Allowed, Command
from cgrdqn.bridge.mavlink.framing import Deframer, LinkStats, Packer, mavlink
from cgrdqn.bridge.mavlink.links import Target, open_link
from cgrdqn.bridge.mavlink.payload import Payload
from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.errors import InputError
from support.running import until

RELAY_ON, RELAY_OFF = (f'{{ command = "DO_SET_RELAY", params = [0, {setting}] }}' for setting in (1, 0))
STOP = Command(2001, (0,) * 7)
HEARTBEAT = Packer(1, 1).pack(mavlink.MAVLink_heartbeat_message(2, 3, 0, 0, 3, 3))


def profile_file(tmp_path, off=RELAY_OFF, on=RELAY_ON, extra="format = 1"):
    levels = "".join(f"level_{level} = [{on}]\n" for level in (1, 2, 3))
    (path := tmp_path / "mine.toml").write_text(f'{extra}\nsensors = ["lidar"]\noff = [{off}]\n{levels}')
    return str(path)


def test_the_allow_list_matches_mavlinks_own_definitions():
    assert {c.name: c.value for c in Allowed} == {
        c.name: getattr(mavlink, f"MAV_CMD_{c.name}") for c in Allowed
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"on": f'{RELAY_ON}, {{ command = "MAV_CMD_NAV_LAND" }}'}, "NAV_LAND' is not a payload command"),
        ({"off": "{ command = 400, params = [0, 21196] }"}, "400 is not a payload command"),
        ({"on": '{ command = "DO_SET_SERVO", params = [1, 2000] }'}, "not a payload command"),
        ({"on": '{ command = "DO_SET_ACTUATOR" }'}, "not a payload command"),
        ({"on": RELAY_ON.replace("[0", "[1"), "off": RELAY_OFF.replace("[0", "[1")}, "--allow-relay 1"),
        ({"on": RELAY_ON.replace("1]", "2]")}, "only to 0 or 1"),
        ({"on": RELAY_ON.replace("1]", "nan]")}, "finite"),
        ({"off": RELAY_ON}, "off switches something on"),
        ({"on": f'{RELAY_ON}, {{ command = "VIDEO_START_CAPTURE" }}'}, "must switch the same"),
        ({"on": '{ command = "IMAGE_START_CAPTURE" }'}, "interval above 0"),
        ({"extra": "format = 1\ncomponent = 0"}, "component"),
        ({"extra": "format = 2"}, "format"),
        ({"extra": "format = "}, "not valid TOML"),
    ],
)
def test_an_unsafe_profile_is_refused_at_load(tmp_path, change, cause):
    with pytest.raises(InputError, match=f"mine.toml: .*{cause}"):
        load_profile(profile_file(tmp_path, **change), {0})


def test_the_shipped_relay_profile_needs_its_relay_named():
    with pytest.raises(InputError, match="--allow-relay 0"):
        load_profile("relay-lidar", set())


@pytest.fixture(params=["udp", "tcp", "serial"])
def opened(request):
    """Opens a link that has heard an aircraft. Gives it, that address, and a reader of the bytes sent."""
    closers = []

    def open_with(relays):
        if request.param == "serial":
            theirs, ours = os.openpty()
            closers.extend([lambda: os.close(theirs), lambda: os.close(ours)])
            link = open_link(f"serial:{os.ttyname(ours)}:57600", LinkStats(), relays)
        else:
            if request.param == "tcp":
                with socket.create_server(("127.0.0.1", 0)) as server:
                    link = open_link(f"tcp:127.0.0.1:{server.getsockname()[1]}", LinkStats(), relays)
                    aircraft = server.accept()[0]
            else:
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", 0))
                    address = probe.getsockname()
                link = open_link(f"udp:127.0.0.1:{address[1]}", LinkStats(), relays)
                (aircraft := socket.socket(type=socket.SOCK_DGRAM)).connect(address)
            theirs = aircraft.fileno()
            closers.append(aircraft.close)
        closers.append(link.close)
        os.write(theirs, HEARTBEAT)
        [(route, _)] = until(lambda: list(link.receive(0)))
        return link, route.peer, lambda: os.read(theirs, 1_000)

    yield open_with
    for close in closers:
        close()


def test_a_link_writes_only_allowed_commands_whatever_it_is_handed(opened):
    link, peer, read = opened({0})
    target, others = Target(1, 1, version_1=False), set(mavlink.enums["MAV_CMD"]) - set(Allowed)
    assert {21, 22, 176, 183, 185, 187, 208, 400} <= others
    for command in [*(Command(kind, (0,) * 7) for kind in others), Command(181, (1, 1, 0, 0, 0, 0, 0))]:
        with pytest.raises(InputError):
            link.command(peer, target, command, 0)
    with pytest.raises(InputError, match="one aircraft"):
        link.command(peer, Target(0, 1, version_1=False), STOP, 0)
    link.command(peer, target, STOP, 300)
    [first] = Deframer(LinkStats()).feed(read())
    assert (first.command, first.target_system, first.confirmation, first.get_srcSystem()) == (
        2001,
        1,
        255,
        252,
    )


def test_a_shadow_link_refuses_even_an_allowed_command(opened):
    link, peer, _ = opened(None)
    with pytest.raises(InputError, match="shadow"):
        link.command(peer, Target(1, 1, version_1=False), STOP, 0)
    with pytest.raises(InputError, match="shadow"):
        link.request(peer, Target(1, 1, version_1=False), "SYS_STATUS")


def test_a_broken_tcp_link_is_opened_again():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with closing(open_link(f"tcp:127.0.0.1:{server.getsockname()[1]}", LinkStats(), None)) as link:
            server.accept()[0].close()
            server.setblocking(False)
            clock_s = iter(range(0, 10**6, 3))

            def called_again():
                list(link.receive(next(clock_s)))
                try:
                    return server.accept()[0]
                except BlockingIOError:
                    return None

            with until(called_again) as aircraft:
                aircraft.send(HEARTBEAT)
                assert until(lambda: list(link.receive(next(clock_s))))[0][1].get_type() == "HEARTBEAT"


def answer(payload, kind, at_s, result=0):
    payload.take_answer(mavlink.MAVLink_command_ack_message(kind, result), at_s)


def due(payload, level, at_s):
    return payload.command_due(level, lambda _: True, at_s)


def confirmed_off(name, kind):
    payload = Payload(load_profile(name, {0}))
    assert (payload.ceiling, due(payload, 2, 0)[0]) == (3, load_profile(name, {0}).commands(0)[0])
    answer(payload, kind, 0)
    assert (payload.ceiling, payload.acknowledged) == (0, 0)
    return payload


def test_a_late_answer_to_a_relays_on_does_not_confirm_its_off():
    payload = confirmed_off("relay-lidar", 181)
    assert [due(payload, 1, at_s) and "sent" for at_s in (1, 1.1)] == ["sent", None]
    assert due(payload, 1, 1.5)[1] == 1
    answer(payload, 181, 1.6)
    assert due(payload, 0, 2)[0].params[1] == 0
    answer(payload, 181, 2.1)  # To the second on.
    assert payload.ceiling == 1
    answer(payload, 181, 2.2)
    assert payload.ceiling == 0


def test_a_copy_of_an_answer_does_not_confirm_the_next_command():
    payload = confirmed_off("relay-lidar", 181)
    frame = Packer(1, 1).pack(mavlink.MAVLink_command_ack_message(181, 0))
    for level, ack in zip((1, 0), Deframer(LinkStats()).feed(frame * 2), strict=True):
        due(payload, level, 1)
        payload.take_answer(ack, 1)
    assert payload.ceiling == 1


def test_an_on_that_its_off_overtook_is_switched_off_again():
    payload = confirmed_off("ardupilot-camera", 2001)
    assert [due(payload, level, 1)[0].id for level in (1, 0)] == [2000, 2001]
    answer(payload, 2001, 1.1)
    answer(payload, 2000, 1.2)
    assert (payload.ceiling, due(payload, 0, 1.3)[0].id) == (3, 2001)


def test_a_refused_on_frees_its_place_and_a_refused_off_does_not():
    payload = confirmed_off("ardupilot-camera", 2001)
    due(payload, 2, 1)
    answer(payload, 2000, 1, result=2)
    assert (payload.ceiling, payload.refusal) == (0, "IMAGE_START_CAPTURE: DENIED")
    due(payload, 2, 3)
    answer(payload, 2000, 3)
    due(payload, 0, 4)
    answer(payload, 2001, 4, result=1)
    assert (payload.ceiling, due(payload, 0, 5)[0].id) == (2, 2001)


def test_telemetry_that_shows_it_on_outranks_an_acknowledged_off():
    payload = confirmed_off("ardupilot-camera", 2001)
    payload.take_observation(1, 0.5)
    assert payload.ceiling == 0
    payload.take_observation(1, 3)
    assert (payload.ceiling, due(payload, 0, 3)[0].id) == (3, 2001)
