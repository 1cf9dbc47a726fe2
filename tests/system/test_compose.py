"""No container engine is used: compose checks its file, and its commands run as plain processes."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import redis

from support.running import CGRDQN, ROOT, FleetClient, bearer, environment, free_port, process, until


def config(docker_compose, **env):
    command = [docker_compose, "--env-file", "/dev/null", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=environment(**env), capture_output=True, text=True)


def dockerfile_command(instruction):
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return json.loads(re.search(rf"^{instruction}.*?(\[.*\])$", text, re.MULTILINE)[1])


def test_there_is_no_default_secret(docker_compose):
    result = config(docker_compose)
    assert result.returncode != 0
    assert "CGRDQN_ADMIN_TOKEN" in result.stderr


@pytest.mark.trial
def test_its_commands_work_together(docker_compose, redis_server, haproxy, postgres, tmp_path):
    services = json.loads(config(docker_compose, CGRDQN_ADMIN_TOKEN="secret").stdout)["services"]
    published = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert published == [("proxy", "127.0.0.1")]
    assert [services[name]["volumes"][0]["type"] for name in ("redis", "archive")] == ["volume"] * 2
    user = services["archive"]["environment"]["POSTGRES_USER"]  # The image makes a database of that name.
    assert dockerfile_command("ENTRYPOINT") == ["cgrdqn"]

    here = {
        name: f"127.0.0.1:{free_port()}"
        for name in ("redis:6379", "frames:6379", "service-1:8000", "service-2:8000", "proxy:8000")
    }
    here |= {
        f"postgresql://{user}@archive:5432/{user}": postgres.new_database(),
        "0.0.0.0:8000": here["proxy:8000"],
        "0.0.0.0": "127.0.0.1",
        "127.0.0.11:53": f"127.0.0.1:{free_port()}",
    }

    def port(name):
        return here[name].split(":")[1]

    def local(text):
        return re.sub("|".join(map(re.escape, here)), lambda found: here[found[0]], text)

    with ExitStack() as stack:

        def start(name, program, *extra):
            env = environment(
                **{key: local(value) for key, value in services[name].get("environment", {}).items()}
            )
            command = [*program, *map(local, services[name]["command"]), *extra]
            return stack.enter_context(process(command, env=env, cwd=tmp_path, stdout=subprocess.DEVNULL))

        for name in ("frames", "redis"):
            start(name, [], "--bind", "127.0.0.1", "--port", port(f"{name}:6379"))
        until(stack.enter_context(redis.Redis.from_url(f"redis://{here['redis:6379']}")).ping)
        replicas = [
            start(name, CGRDQN, "--port", port(f"{name}:8000")) for name in ("service-1", "service-2")
        ]
        for name in ("service-1:8000", "service-2:8000"):
            check = [
                word.replace("127.0.0.1:8000", here[name]) for word in dockerfile_command("HEALTHCHECK")[1:]
            ]
            until(
                lambda check=check: (
                    subprocess.run([sys.executable, *check], capture_output=True).returncode == 0
                )
            )

        config_file = tmp_path / "haproxy.cfg"
        config_file.write_text(local(Path(services["proxy"]["volumes"][0]["source"]).read_text()))
        stack.enter_context(process([haproxy, "-f", config_file]))
        start("worker", CGRDQN)
        start("fleet", CGRDQN)
        http = stack.enter_context(
            httpx.Client(base_url=f"http://{here['proxy:8000']}", headers=bearer("secret"))
        )
        fleet = FleetClient(http, "demo")
        until(lambda: fleet.call("GET", "").is_success and fleet.get("/frames")["outcomes"].get("processed"))
        until(lambda: [each["id"] for each in http.get("/v1/archive").json()["fleets"] or []] == ["demo"])

        answering = {re.search(r'replica="(.*?)"', http.get("/metrics").text)[1] for _ in range(20)}
        assert len(answering) == 2
        replicas[0].terminate()
        assert replicas[0].wait() == 0
        assert {fleet.call("GET", "").status_code for _ in range(10)} == {200}
