"""What docs/guide/deployment.md tells an operator to do."""

import re
import shutil
import ssl
import subprocess

import httpx

from support.running import (
    DURABLE,
    ROOT,
    FleetClient,
    bearer,
    free_port,
    private_redis,
    process,
    served,
    until,
)


def test_the_example_alerts_fire_when_they_should_on_metrics_that_exist(promtool, service):
    subprocess.run([promtool, "test", "rules", ROOT / "tests/system/alerts.yml"], check=True)
    fleet = service.new_fleet(stepped=False, slot_s=0.3)
    fleet.report("d1", 1, lat=10)
    silent = f'cgrdqn_fleet_silent_drones{{fleet="{fleet.id}"}} 1.0'
    unmet = f'cgrdqn_fleet_unmet_sites{{fleet="{fleet.id}"}} 1.0'
    text = until(lambda: silent in (text := service.http.get("/metrics").text) and unmet in text and text)
    fleet.ok("DELETE", "")
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    assert f'cgrdqn_fleet_planned_unmet_sites{{fleet="{fleet.id}"}} 1.0' in text
    alerted = set(re.findall(r"cgrdqn_\w+", (ROOT / "deploy/alerts.yml").read_text()))
    assert len(alerted) == 11
    assert alerted <= set(re.findall(r"^\w+", text, re.MULTILINE))


def test_a_backup_restores_into_an_empty_folder(redis_server, policy, tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    with private_redis(redis_server, tmp_path / "old", *DURABLE) as old, served(old.url, policy) as service:
        fleet, token = service.new_fleet(), service.issue("viewer")["token"]
        fleet.report("d1", 1), fleet.override("pause"), fleet.step()
        before = [fleet.get(route) for route in ("/schedules", "/overrides", "/audit")]
        with old.client() as store:
            store.config_set("repl-diskless-sync-delay", 0)
        subprocess.run(["redis-cli", "-u", old.url, "--rdb", tmp_path / "backup.rdb"], check=True)
    shutil.copy(tmp_path / "backup.rdb", tmp_path / "new/appendonly.aof")
    with private_redis(redis_server, tmp_path / "new", *DURABLE) as new, served(new.url, policy) as service:
        service.http.headers.update(bearer(token))
        fleet = FleetClient(service.http, fleet.id)
        assert [fleet.get(route) for route in ("/schedules", "/overrides", "/audit")] == before


def test_the_proxy_ends_tls_and_commands_trust_a_private_authority(haproxy, service, tmp_path):
    pem, port = tmp_path / "cgrdqn.pem", free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", f"{pem}.key", "-out", pem]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    documented = re.search(r"bind \S+ ssl .*", (ROOT / "docs/guide/deployment.md").read_text())[0]
    bind = re.sub(r"/\S+\.pem", str(pem), documented.replace("0.0.0.0:8000", f"127.0.0.1:{port}"))
    config = (ROOT / "deploy/haproxy.cfg").read_text().replace("bind 0.0.0.0:8000", bind)
    config = re.sub(r"service-\d:8000", service.url.removeprefix("http://"), config)
    (tmp_path / "haproxy.cfg").write_text(config.replace("127.0.0.11:53", f"127.0.0.1:{free_port()}"))
    url, trusted = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=pem)
    with process([haproxy, "-f", tmp_path / "haproxy.cfg"]):
        until(lambda: httpx.get(f"{url}/readyz", verify=trusted, trust_env=False).is_success)
        assert service.cli("status", "--url", url, SSL_CERT_FILE=str(pem)).returncode == 0
        assert "CERTIFICATE_VERIFY_FAILED" in service.cli("token", "revoke", "first", "--url", url).stderr
