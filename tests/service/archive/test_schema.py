"""Migrations, URLs, and moving between databases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from cgrdqn.errors import ConflictError, InputError, UnavailableError
from cgrdqn.model.site import Leg
from cgrdqn.protocol.counting.counts import ApproachFigures, CountBin, MovementCount
from cgrdqn_service.archive import schema, tables
from cgrdqn_service.archive.database import Database
from cgrdqn_service.archive.kinds import KINDS
from cgrdqn_service.archive.moving import move
from cgrdqn_service.archive.urls import parse_url, place_of
from cgrdqn_service.store.counting.bins import DescribedSite
from cgrdqn_service.tally import Tally
from support.archiving import a_bin, query
from support.postgres import PASSWORD
from support.running import ROOT


def test_replicas_that_start_together_make_one_archive_whose_tables_are_those_in_the_code(archive_url):
    together = threading.Barrier(4)

    def start(_):
        with closing(Database(parse_url(archive_url))) as database:
            together.wait()
            return database.open().id

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(start, range(4)))) == 1
    assert ScriptDirectory.from_config(schema.config()).get_heads() == [schema.VERSION]
    with closing(Database(parse_url(archive_url))) as database, database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        for name, table in tables.metadata.tables.items():  # Alembic does not compare these.
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


def test_every_table_belongs_to_a_kind_and_every_column_is_documented():
    of_kinds = {table for kind in KINDS.values() for table in kind.tables}
    assert set(tables.metadata.sorted_tables) - of_kinds == {tables.archive, tables.fleets}
    lines = (ROOT / "docs/reference/archive.md").read_text().splitlines()
    for name, table in tables.metadata.tables.items():
        (line,) = (line for line in lines if line.startswith(f"| `{name}` "))
        assert [c.name for c in table.columns if f"`{c.name}`" not in line and c.name != "fleet_key"] == []


@pytest.mark.parametrize(
    ("model", "table", "elsewhere"),
    [
        (DescribedSite, tables.sites, {"id", "legs", "hourly_vph"}),
        (Leg, tables.legs, set()),
        (CountBin, tables.bins, {"movements", "approaches"}),
        (MovementCount, tables.movement_counts, set()),
        (ApproachFigures, tables.approach_figures, set()),
        (Tally, tables.hourly_totals, {"first_slot", "last_slot", "planned_unmet_s", "achieved_unmet_s"}),
    ],
)
def test_no_field_lacks_a_column(model, table, elsewhere):
    assert (
        set(model.model_fields) - {column.name.removesuffix("_sum") for column in table.columns} == elsewhere
    )


def test_a_newer_archive_is_neither_read_nor_written(town, archive_url):
    town.drain()
    query(archive_url, "UPDATE archive_version SET version_num = '0099'")
    town.put(a_bin(0))
    assert "version 0099" in town.drain()
    with pytest.raises(UnavailableError, match="version 0099"):
        town.bins()
    assert (town.waiting, query(archive_url, "SELECT * FROM bins")) == (2, [])


@pytest.mark.parametrize(
    "scheme", ["postgres", "POSTGRESQL", "postgresql+asyncpg", "postgresql+psycopg2", " jdbc:postgresql"]
)
def test_the_usual_spellings_mean_the_same(scheme):
    url = parse_url(f"{scheme}://ana:p%40ss@db:5433/counts?sslmode=require\n")
    assert url == parse_url("postgresql://ana:p%40ss@db:5433/counts?sslmode=require")
    assert (url.password, place_of(url)) == ("p@ss", "postgresql://db:5433/counts")


@pytest.mark.parametrize(
    "text",
    [
        "mysql://ana:hunter2@db/counts",
        "postgresql://ana:hunter2@db:port/counts",
        "postgresql://ana:p@hunter2@db/counts",
        "postgresql://ana:p@ss/hunter2@db/counts",
        "postgresql://ana:p@hunter2?x@db/counts",
        "postgresql://ana:hunter2/counts",
        "host=db password=hunter2",
        "ana:hunter2@db/counts",
        "sqlite://",
        "sqlite:///:memory:",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(text):
    with pytest.raises(InputError, match="must be postgresql://") as refused:
        parse_url(text)
    assert "hunter2" not in str(refused.value)


def test_no_message_holds_the_password(replica, postgres):
    fault = replica(postgres.url("postgres").replace(PASSWORD, "hunter2")).drain()
    assert "password authentication failed" in fault
    assert "hunter2" not in fault


def test_a_move_to_postgresql_loses_nothing_even_if_it_is_cut_short(replica, postgres, tmp_path):
    source, target = str(tmp_path / "archive.db"), postgres.new_database()
    old, new = replica(source), replica(target)
    old.make_fleet()
    old.put(a_bin(0))
    old.drain()

    def killed(table, rows):
        if table == "movement_counts":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        move(parse_url(source), parse_url(target), killed)
    old.put(a_bin(1))
    assert "was moved to postgresql://127.0.0.1" in old.drain()
    copied = {}
    move(parse_url(source), parse_url(target), copied.__setitem__)
    old.leave()
    assert (new.drain(), new.bins(), new.waiting, copied["bins"]) == ("", [a_bin(0), a_bin(1)], 0, 1)
    with pytest.raises(ConflictError, match="already is this archive"):
        move(parse_url(source), parse_url(target), print)
    with pytest.raises(ConflictError, match="already holds an archive"):
        move(parse_url(target), parse_url(source), print)
    with pytest.raises(InputError, match="holds no archive"):
        move(parse_url(f"{source}x"), parse_url(target), print)
