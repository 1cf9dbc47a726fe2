"""What a month's report for one site costs, from an archive of a year of 100 sites, and of that month.

    python benchmarks/counting/archive_growth.py [YEAR_URL MONTH_URL]

The URLs are of empty databases. Without them it makes SQLite files, of about 4 GB, in a temporary folder.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from cgrdqn_service.archive import tables
from cgrdqn_service.archive.database import Database
from cgrdqn_service.archive.urls import is_sqlite, parse_url

sys.path.insert(0, str(Path(__file__).parents[1]))
import serving
from serving import TOKEN, cpu_s, listening

SITES, REPEATS = 100, 5
END = datetime(2026, 12, 1, tzinfo=UTC)
MONTH = {"since": "2026-11-01", "until": "2026-11-30"}
WATCHED = {"s050": "throughout", "s051": "a third of each bin"}
APPROACHES = ("NB", "EB", "SB", "WB")
TURNS = {"left": -1, "through": 0, "right": 1}
_SCRATCH = sa.MetaData()
QUARTERS = sa.Table(
    "quarters",
    _SCRATCH,
    sa.Column("start", tables.Time, primary_key=True),
    sa.Column("load", sa.Integer),
    prefixes=["TEMPORARY"],
)
MOVEMENTS = sa.Table(
    "movements",
    _SCRATCH,
    sa.Column("ordinal", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.Text) for name in ("approach", "turn", "exit")),
    prefixes=["TEMPORARY"],
)


def fill(url: sa.URL, days: int) -> None:
    """Write every bin of every site, with 12 movements, in the order in which the database keeps them."""
    quarters = [
        {"start": END - timedelta(minutes=15 * back), "load": 60 - abs(back % 96 - 48) + back * 7919 % 11}
        for back in range(96 * days, 0, -1)
    ]
    turns = [
        {"approach": approach, "turn": turn, "exit": APPROACHES[(index + step) % 4]}
        for index, approach in enumerate(APPROACHES)
        for turn, step in TURNS.items()
    ]
    site = {"fleet_key": 1, "lat": 51.5, "lon": 0, "radius_m": 50, "priority": 1, "traffic_vph": 1_200}
    site |= {"timezone": "UTC", "simulated": True}
    source = "sites s CROSS JOIN quarters q" if is_sqlite(url) else "quarters q CROSS JOIN sites s"
    by_time = "" if is_sqlite(url) else "ORDER BY q.start"
    share = "(CASE WHEN s.site = 's051' THEN 3 ELSE 1 END)"
    with closing(Database(url)) as database:
        database.open()
        with database.writing() as (connection, _):
            _SCRATCH.create_all(connection)
            connection.execute(QUARTERS.insert(), quarters)
            connection.execute(MOVEMENTS.insert(), [turn | {"ordinal": n} for n, turn in enumerate(turns)])
            connection.execute(tables.fleets.insert().values(key=1, id="city"))
            connection.execute(tables.sites.insert(), [site | {"site": f"s{n:03}"} for n in range(SITES)])
            if not is_sqlite(url):
                connection.exec_driver_sql("SET LOCAL session_replication_role = replica")  # No key checks.
            for table, rest in {
                "bins": f"900 / {share}, 0 FROM {source}",
                "movement_counts": f"ordinal, approach, turn, exit, 'car', (load + ordinal) / {share} "
                f"FROM {source} CROSS JOIN movements",
                "approach_figures": f"ordinal, approach, load, 9.5, 12.5, 4, 30 "
                f"FROM {source} CROSS JOIN movements WHERE turn = 'left'",
            }.items():
                connection.exec_driver_sql(f"INSERT INTO {table} SELECT 1, s.site, q.start, {rest} {by_time}")
            if not is_sqlite(url):
                connection.exec_driver_sql("ANALYZE")  # As autovacuum would have.


def main(folder: str, urls: list[str]) -> None:
    with ExitStack() as stack:
        services = {}
        for (name, days), url in zip({"year": 365, "month": 30}.items(), urls, strict=True):
            fill(parse_url(url), days)
            command = [sys.executable, serving.__file__, "--data-dir", f"{folder}/{name}"]
            _, http, process = stack.enter_context(
                listening(command, CGRDQN_ARCHIVE_URL=url, CGRDQN_ADMIN_TOKEN=TOKEN)
            )
            services[name] = http, process

        def cost_s(name: str, site: str) -> tuple[float, float]:
            http, process = services[name]

            def used_s() -> float:
                return sum(map(cpu_s, (process, *process.children(recursive=True))))

            before = time.perf_counter(), used_s()
            query = MONTH | {"site": site, "format": "csv"}
            http.get("/v1/fleets/city/report", params=query, timeout=600).raise_for_status()
            return time.perf_counter() - before[0], used_s() - before[1]

        print("| watched | seconds of | one month | a year | ratio |\n| --- | --- | --- | --- | --- |")
        for site, watched in WATCHED.items():
            rounds = [{name: cost_s(name, site) for name in services} for _ in range(1 + REPEATS)][1:]
            for index, measure in enumerate(("waiting", "the service's CPU")):
                year, month = (statistics.median(each[name][index] for each in rounds) for name in services)
                print(
                    f"| {watched} | {measure} | {month:.2f} | {year:.2f} | {year / month:.2f} |", flush=True
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, sys.argv[1:] or [f"{scratch}/year.db", f"{scratch}/month.db"])
