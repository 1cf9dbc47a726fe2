"""Schemathesis on every route, against a service that has something behind each."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.running import SITE, TOKEN, FleetClient, served

PINNED = '"path.fleet" = "example"\n"path.drone" = "d1"\n"path.site" = "market"'
SETTINGS = """
[parameters]
{pinned}

[checks]
enabled = false
not_a_server_error.enabled = true
status_code_conformance.enabled = true
content_type_conformance.enabled = true
response_schema_conformance.enabled = true
"""


@pytest.mark.trial
def test_no_request_gets_a_server_error_or_an_undocumented_answer(own_redis, policy, tmp_path):
    with served(own_redis.url, policy) as service:
        fleet = FleetClient(service.http, "example")
        fleet.ok("PUT", "", {"sites": [SITE], "stepped": True})
        fleet.report("d1", 1), fleet.step(), fleet.step()
        operations = sum(map(len, service.http.get("/openapi.json").json()["paths"].values()))

        def fuzz(pinned, *options):
            (tmp_path / "schemathesis.toml").write_text(SETTINGS.format(pinned=pinned))
            command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
            command += ["--header", f"Authorization: Bearer {TOKEN}", "--phases", "fuzzing", "--seed", "1"]
            result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout
            return result.stdout

        # Each policy file that is sent starts a process to check it, and a deleted fleet answers only 404.
        apart = "add_policy|delete_fleet|put_fleet"
        most = fuzz(PINNED, "--max-examples", "15", "--exclude-operation-id-regex", apart)
        rest = fuzz("", "--max-examples", "5", "--include-operation-id-regex", apart)
    assert f"Tested: {operations - 3}" in most
    assert "Tested: 3" in rest
