"""The Redis layout. A fleet's keys share one hash tag, so that a script may touch them together."""

LAYOUT = 3
LAYOUT_KEY = "cgrdqn:layout"
STORE_KEY = "cgrdqn:store"
CANARY_KEYS = [f"cgrdqn:canary:{number}" for number in range(256)]
FLEETS_KEY = "cgrdqn:fleets"
COUNTING_KEY = "cgrdqn:counting"
REPLICAS_KEY = "cgrdqn:replicas"
TOKENS_KEY = "cgrdqn:tokens"
TOKENS_MARK_KEY = "cgrdqn:tokens:mark"
POLICIES_KEY = "cgrdqn:policies"
WORKERS_KEY = "cgrdqn:workers"
AUDIT_KEY = "cgrdqn:audit"
ARCHIVE_KEY = "cgrdqn:archive"
SIGHTINGS_KEY = "cgrdqn:archive:sightings"
WAITING_KEY = "cgrdqn:archive:waiting"


def frames_key(modality: str) -> str:
    return f"cgrdqn:frames:{modality}"


def frame_bytes_key(modality: str) -> str:
    return f"cgrdqn:frames:{modality}:bytes"


def content_key(name: str) -> str:
    return f"cgrdqn:frame:{name}"


def policy_key(digest: str) -> str:
    return f"cgrdqn:policy:{digest}"


class Keys:
    """One fleet's keys. docs/reference/storage.md says what each holds."""

    def __init__(self, fleet: str) -> None:
        self.prefix = f"cgrdqn:{{{fleet}}}:"
        self.fleet = self.prefix + "fleet"
        self.hold = self.prefix + "hold"
        self.reports = self.prefix + "reports"
        self.uplinks = self.prefix + "uplinks"
        self.flags = self.prefix + "flags"
        self.schedules = self.prefix + "schedules"
        self.inputs = self.prefix + "inputs"
        self.tallies = self.prefix + "tallies"
        self.achieved = self.prefix + "achieved"
        self.trouble = self.prefix + "trouble"
        self.summaries = self.prefix + "summaries"
        self.outbox = self.prefix + "outbox"
        self.deletions = self.prefix + "deletions"
        self.erased = self.prefix + "erased"
        self.audit = self.prefix + "audit"
        self.scans = self.prefix + "looks"
        self.unfused = self.prefix + "unfused"
        self.backlog = self.prefix + "backlog"
        self.queued = self.prefix + "queued"
        self.latest = self.prefix + "latest"
        self.outcomes = self.prefix + "outcomes"
        self.set_aside = self.prefix + "set-aside"
        self.due = self.prefix + "due"
        self.counters = self.prefix + "counters"
        self.disbelieved = self.prefix + "disbelieved"
        self.sorties = self.prefix + "sorties"
        self.check_ins = self.prefix + "check-ins"

    @property
    def by_drone(self) -> list[str]:
        """The hashes that describe the fleet's drones."""
        return [self.reports, self.uplinks, self.backlog, self.flags]

    def leases(self, slot: int) -> str:
        """Return the key of a slot's leases. Only two slots are ever live, so even and odd alternate."""
        return f"{self.prefix}leases:{slot % 2}"

    def history(self, drone: str) -> str:
        return f"{self.prefix}history:{drone}"

    def arrivals(self, drone: str) -> str:
        return f"{self.prefix}arrivals:{drone}"

    def watches(self, site: str) -> str:
        return f"{self.prefix}watches:{site}"

    def uncounted(self, site: str) -> str:
        return f"{self.prefix}uncounted:{site}"

    def minutes(self, site: str) -> str:
        return f"{self.prefix}minutes:{site}"

    def traffic(self, site: str) -> str:
        return f"{self.prefix}traffic:{site}"

    def quarters(self, site: str) -> str:
        return f"{self.prefix}quarters:{site}"

    def vehicles(self, site: str) -> str:
        return f"{self.prefix}vehicles:{site}"
