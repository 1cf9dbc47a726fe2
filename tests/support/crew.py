"""Drones of a stepped fleet that do as they are told, unless a test gives them other conduct."""

from collections import Counter

from support.running import SITE, levels

DAY = {"sun_elevation_deg": 45}


class Crew:
    """`conduct[id]` may hold `runs` (a level, whatever it is told), `uploads`, `heard` and report fields."""

    def __init__(self, service, conduct, **spec):
        self.fleet, self.conduct = service.new_fleet(**spec), conduct
        self.fleet.ok("PUT", "/weather", DAY)
        self.slot, self.schedules, self._sent = 0, {}, Counter()

    def told(self, slot):
        return levels(self.schedules[slot]) if slot in self.schedules else {}

    def exchange(self):
        for drone, conduct in self.conduct.items():
            fields = {"lat": SITE["lat"], "lon": SITE["lon"]} | conduct
            level = fields.pop("runs", self.told(self.slot).get(drone, 0))
            if fields.pop("uploads", True) and level:
                self._sent[drone] += 1
                self.fleet.upload(drone, self._sent[drone])
            if fields.pop("heard", True):
                self.fleet.report(drone, self.slot, level=level, uploads_sent=self._sent[drone], **fields)

    def fly(self, slots=1):
        """Returns the last schedule decided, which is for the slot after `self.slot`."""
        for _ in range(slots):
            self.exchange()
            schedule = self.fleet.step()
            self.slot, self.schedules[schedule["slot"]] = self.slot + 1, schedule
        return schedule

    def achieved(self, slot):
        return self.fleet.get("/schedule", slot=slot)["achieved"]

    def faults(self):
        drones = self.fleet.get("/drones")["drones"]
        return {drone["id"]: [f["kind"] for f in drone["faults"]] for drone in drones if drone["faults"]}
