"""Earlier releases' quarter-hour flows. They came from the vehicles present, so nothing shows them."""

from cgrdqn_service.archive import tables
from cgrdqn_service.archive.kinds.rows import Rows, time_of
from cgrdqn_service.store.archiving.outbox import Entry


def rows(entry: Entry) -> Rows:
    row = {"site": entry.name, "start": time_of(entry.start_s), "flow_vph": float(entry.payload)}
    return {tables.uncounted_flows: [row]}
