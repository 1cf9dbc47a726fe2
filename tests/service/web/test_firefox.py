"""The console in Firefox, which Playwright cannot drive. Its own Marionette protocol can."""

import json
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.crew import Crew
from support.needs import program
from support.running import SITE, TOKEN, free_port, process, until

pytestmark = pytest.mark.trial


@contextmanager
def firefox(profile):
    """Yields a function that sends a WebDriver command and returns its result."""
    port = free_port()
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))  # As the proxy, it keeps Firefox's own requests on this machine.
        settings = {"marionette.port": port, "network.proxy.type": 1, "network.proxy.failover_direct": False}
        for scheme in ("http", "ssl"):
            settings[f"network.proxy.{scheme}"], settings[f"network.proxy.{scheme}_port"] = (
                dead_end.getsockname()
            )
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
        (profile / "user.js").write_text("".join(lines))
        command = [program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile]
        with process(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), socket.socket() as link:
            until(lambda: link.connect_ex(("127.0.0.1", port)) == 0)
            with link.makefile("rb") as replies:

                def receive():
                    length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
                    return json.loads(replies.read(int(length)))

                def send(name, **arguments):
                    message = json.dumps([0, 0, f"WebDriver:{name}", arguments])
                    link.sendall(f"{len(message)}:{message}".encode())
                    *_, error, result = receive()
                    assert not error, error
                    return result.get("value")

                receive()
                send("NewSession")
                send("SetTimeouts", implicit=30_000)
                yield send


def test_it_signs_in_finds_a_site_reloads_and_opens_every_view(service, tmp_path):
    crew = Crew(service, {"d1": {}}, sites=[SITE | {"name": "Rue Émile"}], limits={"min_accuracy": 0.7})
    crew.fly(5)
    with firefox(tmp_path) as send:

        def find(selector):
            (element,) = send("FindElement", using="css selector", value=selector).values()
            return element

        send("Navigate", url=f"{service.url}/console/#fleet={crew.fleet.id}")
        send("ElementSendKeys", id=find("input"), text=f"Bearer {TOKEN}\ue007")
        find(".ground .site.met"), find(".chart canvas")
        send("ElementSendKeys", id=find("[type=search]"), text="EMILE")
        send("ElementClick", id=find(".named"))
        until(lambda: "site=market" in send("GetCurrentURL"))
        send("Refresh")
        assert send("GetElementText", id=find(".detail h2")) == "Rue Émile"

        views = send("ExecuteScript", script="return document.querySelectorAll('.top nav a').length")
        for place in range(views, 0, -1):
            send("ElementClick", id=find(f".top nav a:nth-child({place})"))
            find(f".top nav a:nth-child({place})[aria-current]")
            assert send("GetElementText", id=find("main .card"))
