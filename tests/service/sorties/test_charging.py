"""The board's estimate of when drones charge, and its short form."""

from datetime import datetime

import pytest

from support.check_ins import DOCKED, Docked

AIRFRAME = {"preset": "dock3", "battery_wh": 150, "charge_w": 300, "full_pct": 95, "turnaround_s": 60}


def spells_s(board, drone):
    """Each spell's start and end, in seconds from now."""
    now = datetime.fromisoformat(board["time"])
    return [
        [(datetime.fromisoformat(spell[end]) - now).total_seconds() for end in ("since", "until")]
        for spell in board["charging"]
        if spell["drone"] == drone
    ]


def test_charging_follows_the_reported_charge_and_the_planned_energy(service):
    fleet = Docked(
        service, simulated=True, airframe=AIRFRAME, survey={"start": "2027-05-03", "windows": ["12:00-12:10"]}
    )
    sortie = fleet.launch(fleet.first())
    idle = next(drone for drone in fleet.states if drone != sortie["drone"])
    assert spells_s(fleet.get("/sorties"), idle) == []
    fleet.check_in(idle, state=DOCKED | {"battery_pct": 45, "ready_in_s": 20})
    board = fleet.get("/sorties")
    assert spells_s(board, idle) == [[0, 20 + 900]]  # Half of 150 Wh, at 300 W.
    [(since_s, until_s)] = spells_s(board, sortie["drone"])
    assert until_s - since_s == pytest.approx(60 + 12 * sortie["energy_wh"])

    fleet.direct("recall")
    short = fleet.get("/sorties", only_up=True)
    assert ([each["id"] for each in short["sorties"]], short["charging"]) == ([sortie["id"]], [])
    assert spells_s(fleet.get("/sorties"), sortie["drone"])[0][0] < since_s - 300
