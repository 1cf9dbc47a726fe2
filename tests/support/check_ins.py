"""A stepped fleet with one dock, whose drones' check-ins are scripted."""

from datetime import datetime
from itertools import count

from support.running import SITE, FleetClient

SLOT_S = 10
DOCK = {"id": "depot", "lat": SITE["lat"] - 0.003, "lon": SITE["lon"], "drones": 3}
SPEC = {
    "slot_s": SLOT_S,
    "starts_at": "2027-05-03T12:00:00+02:00",
    "docks": [DOCK],
    "airframe": {"preset": "dock3"},
    "survey": {"start": "2027-05-03", "windows": ["12:00-12:20"]},
}
DOCKED = {"phase": "docked", "battery_pct": 95}


class Docked(FleetClient):
    """Each step is followed by a check-in of every drone, in the state that `states` gives it."""

    def __init__(self, service, wind_m_s=2, **spec):
        super().__init__(service.http, service.new_fleet(**SPEC | spec).id)
        self.states = {f"depot-{number + 1}": DOCKED for number in range(DOCK["drones"])}
        self.launched, self.elapsed_s, self._seq = {}, 0, count(1)
        if wind_m_s is not None:
            self.ok("PUT", "/weather", {"wind_m_s": wind_m_s})
        self.advance(2)

    def body(self, drone, instance="first", state=None, **more):
        launched = self.launched.get(drone) if instance == "first" else None
        body = {"instance": instance, "seq": next(self._seq), "state": state or self.states[drone]}
        return body | {"launched": launched} | more

    def check_in(self, drone, **options):
        return self.ok("POST", f"/drones/{drone}/check-ins", self.body(drone, **options))

    def advance(self, slots=1):
        for _ in range(slots):
            self.ok("POST", "/step")
            self.elapsed_s += SLOT_S
            for drone in self.states:
                self.check_in(drone)

    def sorties(self, *states):
        return [each for each in self.get("/sorties")["sorties"] if each["state"] in states]

    def first(self):
        return self.sorties("advice", "released")[0]

    def wait_for(self, sortie):
        while datetime.fromisoformat(self.get("/sorties")["time"]) < datetime.fromisoformat(sortie["launch"]):
            self.advance()
        return sortie

    def ask(self, sortie, **options):
        """Returns `given`, or the cause of the refusal."""
        briefing = self.check_in(sortie["drone"], asks_leave=sortie["id"], **options)
        return "given" if briefing["leave"] == sortie["id"] else briefing["refusal"]["cause"]

    def launch(self, sortie):
        assert self.ask(self.wait_for(sortie)) == "given"
        self.launched[sortie["drone"]] = sortie["id"]
        self.states[sortie["drone"]] = {"phase": "outbound", "battery_pct": 95, "sortie": sortie["id"]}
        self.check_in(sortie["drone"])
        return sortie

    def direct(self, kind, scope=None, **more):
        return self.ok("POST", "/directives", {"kind": kind, "scope": scope or {}, "reason": "a test"} | more)

    def undo(self, directive):
        return self.ok("DELETE", f"/directives/{directive['id']}", reason="undone")


def account_of(sortie, **changes):
    """What a drone would report if it flew a sortie exactly."""
    same = {name: sortie[name] for name in ("id", "drone", "dock", "launch", "land", "visits", "energy_wh")}
    return same | {"landing_pct": 80} | changes
