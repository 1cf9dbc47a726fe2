"""Reading a fleet's flags and a reply's leases."""


def flags_of(fleet):
    """The kinds of each flagged drone, without the faults that its track record shows."""
    kinds = {
        drone["id"]: [f["kind"] for f in drone["faults"] if f["kind"] not in ("not_running", "no_uploads")]
        for drone in fleet.get("/drones")["drones"]
    }
    return {drone: found for drone, found in kinds.items() if found}


def on_slots(reply):
    return {lease["slot"] for lease in reply["leases"] if lease["level"]}
