"""The Redis layout. A fleet's keys share one hash tag, so that a script may touch them together."""

LAYOUT = 1
LAYOUT_KEY = "cgrdqn:layout"
FLEETS_KEY = "cgrdqn:fleets"


class Keys:
    """docs/architecture.md says what each key holds."""

    def __init__(self, fleet: str) -> None:
        self.prefix = f"cgrdqn:{{{fleet}}}:"
        self.fleet = self.prefix + "fleet"
        self.hold = self.prefix + "hold"
        self.reports = self.prefix + "reports"
        self.uplinks = self.prefix + "uplinks"
        self.schedules = self.prefix + "schedules"

    def leases(self, slot: int) -> str:
        """Only two slots' leases are ever live, so even and odd slots take turns."""
        return f"{self.prefix}leases:{slot % 2}"

    def history(self, drone: str) -> str:
        return f"{self.prefix}history:{drone}"

    def arrivals(self, drone: str) -> str:
        return f"{self.prefix}arrivals:{drone}"

    def vehicles(self, site: str) -> str:
        return f"{self.prefix}vehicles:{site}"
