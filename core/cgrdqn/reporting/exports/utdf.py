"""The report as a Synchro UTDF volume file."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count
from zoneinfo import ZoneInfo

from cgrdqn.errors import InputError
from cgrdqn.inputs.tables.cells import quoted
from cgrdqn.protocol.counting.count_report import CountReport
from cgrdqn.reporting.exports.plain_counts import Written, omissions, plain_counts
from cgrdqn.reporting.movements import APPROACHES

_USUAL = [approach + turn for approach in APPROACHES[:4] for turn in "LTR"]
_ALL = [approach + turn for approach in APPROACHES for turn in ("U", "L2", "L", "T", "R", "R2")]
_NODE = re.compile(r"[1-9][0-9]{0,8}")


def write_utdf(report: CountReport, with_estimates: bool, aliases: Mapping[str, str]) -> Written:
    """Return the file, with `*` for no value. `aliases` gives sites' node numbers."""
    zone, nodes = ZoneInfo(report.timezone), _nodes(report, aliases)
    rows, used, repeated = [], set[str](), 0
    for site in report.sites:
        counts = plain_counts(site, with_estimates)
        for start in (quarter.start for quarter in site.quarters):
            if start.astimezone(zone).fold:
                repeated += start in counts
                continue
            cells = Counter[str]()
            for code, vehicles in counts.get(start, {}).items():
                cells[_column(code)] += vehicles
            # Few junctions allow U-turns, so they get a column only if one was made.
            used.update(column for column, vehicles in cells.items() if vehicles or column[2] != "U")
            rows.append((f'{start:%m/%d/%Y},="{start:%H%M}",{nodes[site.site.id]}', cells))
    columns = _USUAL + [column for column in _ALL if column in used and column not in _USUAL]
    notes = omissions(report, with_estimates)
    if repeated:
        bins = "1 bin" if repeated == 1 else f"{repeated:,} bins"
        notes.append(f"Left out: {bins} whose time the clocks showed for a second time.")
    lines = [
        "Turning Movement Count," + " ".join(notes).replace(",", ""),
        "15 Minute Counts,",
        ",".join(["DATE", "TIME", "INTID", *columns]),
        *(",".join([first, *(str(cells.get(c, "*")) for c in columns), ""]) for first, cells in rows),
    ]
    if numbered := [f"{node} is {quoted(site)}" for site, node in nodes.items() if site != node]:
        notes.append(f"INTID {', '.join(numbered)}.")
    return Written("".join(line + "\r\n" for line in lines).encode(), notes)


def _column(code: str) -> str:
    """Return a movement's column. Synchro has two left turns and two right, but one through and U-turn."""
    return code[:3] + ("2" if code[3:] and code[2] in "LR" else "")


def _nodes(report: CountReport, aliases: Mapping[str, str]) -> dict[str, str]:
    """Return each site's node: its alias or its id if that is a number, or else the first that is free."""
    named = {each.site.id: aliases.get(each.site.id, each.site.id) for each in report.sites}
    taken = Counter(name for name in named.values() if _NODE.fullmatch(name))
    if shared := [name for name, sites in taken.items() if sites > 1]:
        raise InputError(f"two sites would have INTID {shared[0]}; give each an alias of its own")
    free = (node for node in map(str, count(1)) if node not in taken)
    return {site: name if name in taken else next(free) for site, name in named.items()}
