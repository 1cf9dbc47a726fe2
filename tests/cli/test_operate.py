import json

import pytest

from cgrdqn_cli.remote import moment
from support.running import TOKEN, free_port, levels


def test_an_operators_day(service):
    fleet = service.new_fleet(limits={"max_active": 1})
    fleet.report("d1", 1), fleet.report("d2", 1)
    token = service.cli("token", "issue", "Ana Ruiz", "--role", "operator", "--for", "8h").stdout.strip()

    def run(*words, succeeds=True):
        result = service.cli(*words, token=token, CGRDQN_FLEET=fleet.id)
        assert (result.returncode == 0) == succeeds, result.stderr
        return result.stdout if succeeds else result.stderr

    made = json.loads(
        run("override", "on", "d2", "--level", 2, "--for", "10m", "--reason", "crash", "--json")
    )
    assert (made["author"], made["until_slot"] - made["from_slot"]) == ("Ana Ruiz", 300)
    assert "the drone limit is 1" in run(
        "override", "on", "d1", "--for", "1h", "--reason", "r", succeeds=False
    )
    assert [levels(fleet.step()) for _ in range(3)][-1] == {"d1": 0, "d2": 2}
    assert "forced on by Ana Ruiz: crash" in run("schedule")
    assert len(run("schedules", "--since", "1h", "--csv").splitlines()) == 1 + 3 * 2
    assert "Every command is the same" in run("replay", "--scheduler", "myopic")
    assert "0.01 Wh" in run("totals")
    run("override", "cancel", made["id"])
    assert [e["action"] for e in json.loads(run("audit", "--json"))["entries"]][:2] == [
        "override_cancelled",
        "override_refused",
    ]

    assert "needs the role admin" in run("token", "list", succeeds=False)
    assert "not the token" in service.cli("token", "revoke", token).stderr
    listed = json.loads(service.cli("token", "list", "--json").stdout)["tokens"]
    service.cli("token", "revoke", next(each["id"] for each in listed if each["name"] == "Ana Ruiz"))
    assert "revoked" in run("status", succeeds=False)


def test_no_service_is_one_line(service):
    result = service.cli("status", "--url", f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert TOKEN not in result.stderr


@pytest.mark.parametrize("text", ["yesterday", "30", "02/03/2026", "2026-13-01"])
def test_a_time_that_could_mean_several_things_is_refused(text):
    with pytest.raises(Exception, match="expected a time"):
        moment(text)
