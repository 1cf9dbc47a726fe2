import json

from typer.testing import CliRunner

from cgrdqn_cli.main import app
from support.check_ins import DOCKED, Docked, account_of
from support.running import TOKEN


def test_an_operator_reads_the_plan_releases_grounds_and_lists_what_flew(service):
    fleet, env = Docked(service), {"CGRDQN_URL": service.url, "CGRDQN_TOKEN": TOKEN}

    def run(*words):
        result = CliRunner().invoke(app, [*words, "--fleet", fleet.id], env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    sortie = fleet.first()
    assert f"{sortie['id']}  advice" in run("sorties")
    run("flights", "release", sortie["id"], "--reason", "checked")
    fleet.launch(sortie)
    assert "1 in the air" in run("flights", "recall", "--drone", sortie["drone"], "--reason", "birds")
    for kind in ("hold", "ground"):
        made = json.loads(
            run("flights", kind, "--dock", "depot", "--for", "1h", "--reason", "fair", "--json")
        )
        assert f"{kind} dock depot" in run("sorties")
        run("flights", "undo", made["id"], "--reason", "over")
        assert f"{kind} dock depot" not in run("sorties")

    fleet.check_in(sortie["drone"], state=DOCKED, flown=[account_of(sortie, early="recalled")])
    assert "recalled" in run("flights", "flown")
    assert run("flights", "flown", "--csv").splitlines()[1].startswith(sortie["id"])
