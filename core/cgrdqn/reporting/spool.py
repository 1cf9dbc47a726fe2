"""Reports too large for memory. Their sites wait on the disk, and are read one at a time."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cgrdqn.protocol.counting.count_report import CountReport, SiteReport
from cgrdqn.reporting.period import MAX_HELD_SITE_DAYS, site_days


def put_aside(one_site: CountReport, path: Path) -> None:
    path.write_bytes(zlib.compress(one_site.model_dump_json().encode(), level=1))


def gathered(paths: Sequence[Path]) -> CountReport:
    """Return the reports that were put aside, as one. Their files must last as long as it is used."""

    def read(at: int) -> CountReport:
        return CountReport.model_validate_json(zlib.decompress(paths[at].read_bytes()))

    return with_sites(read(0), len(paths), lambda at: read(at).sites[0])


def with_sites(report: CountReport, number: int, make: Callable[[int], SiteReport]) -> CountReport:
    """Return the report with other sites. If they are too much to hold, each is made whenever it is read."""
    sites = _MadeOnDemand(number, make)
    fits = site_days(number, report.since, report.until) <= MAX_HELD_SITE_DAYS
    return report.model_copy(update={"sites": list(sites) if fits else sites})


class _MadeOnDemand(Sequence[SiteReport]):
    def __init__(self, number: int, make: Callable[[int], SiteReport]) -> None:
        self._places, self._make = range(number), make

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: Any) -> Any:
        return self._make(self._places[at])
