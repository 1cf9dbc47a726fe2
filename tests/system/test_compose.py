"""No container engine is used: compose checks its file, and its commands run as plain processes."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import redis

from running import CGRDQN, ROOT, FleetClient, environment, free_port, process, until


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


def test_its_commands_work_together(docker_compose, redis_server, tmp_path):
    services = json.loads(config(docker_compose, CGRDQN_ADMIN_TOKEN="secret").stdout)["services"]
    published = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert published == [("service", "127.0.0.1")]
    assert services["redis"]["volumes"][0]["type"] == "volume"
    assert dockerfile_command("ENTRYPOINT") == ["cgrdqn"]

    store, api = (f"127.0.0.1:{free_port()}" for _ in range(2))
    here = {"redis:6379": store, "service:8000": api, "127.0.0.1:8000": api, "0.0.0.0": "127.0.0.1"}

    def local(text):
        return re.sub("|".join(map(re.escape, here)), lambda found: here[found[0]], text)

    with ExitStack() as stack:

        def start(name, program, *extra):
            env = environment(
                **{key: local(value) for key, value in services[name].get("environment", {}).items()}
            )
            command = [*program, *map(local, services[name]["command"]), *extra]
            stack.enter_context(process(command, env=env, cwd=tmp_path, stdout=subprocess.DEVNULL))

        start("redis", [], "--bind", "127.0.0.1", "--port", store.split(":")[1])
        until(stack.enter_context(redis.Redis.from_url(f"redis://{store}")).ping)
        start("service", CGRDQN, "--port", api.split(":")[1])
        health_check = [sys.executable, *map(local, dockerfile_command("HEALTHCHECK")[1:])]
        until(lambda: subprocess.run(health_check, capture_output=True).returncode == 0)
        start("fleet", CGRDQN)
        headers = {"Authorization": "Bearer secret"}
        fleet = FleetClient(
            stack.enter_context(httpx.Client(base_url=f"http://{api}", headers=headers)), "demo"
        )
        until(lambda: fleet.call("GET", "").is_success and fleet.get("/sites")["sites"][0]["last_count"])
