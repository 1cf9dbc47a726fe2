"""The summary that `cgrdqn inspect` prints of how a file was read."""

from typing import TYPE_CHECKING

from rich.table import Column, Table

from cgrdqn_cli.terminal import printable, results

if TYPE_CHECKING:
    from cgrdqn.inputs.counts.reader import Reading
    from cgrdqn.inputs.tables.listing import ListReading

_ROWS_SHOWN = 8


def summary_grid() -> Table:
    return Table.grid(Column(style="bold"), Column(overflow="fold"), padding=(0, 2))


def add_outcome(grid: Table, reading: "Reading | ListReading", unit: str = "row") -> None:
    from cgrdqn.inputs.tables.cells import quoted

    if reading.unused_columns:
        grid.add_row("not used", quoted(*reading.unused_columns))
    grid.add_row(f"{unit}s", f"{reading.rows:,}, of which {reading.skipped_rows:,} skipped")
    for reason, rows in reading.skipped.items():
        grid.add_row("skipped", f"{reason}: {unit} {_first_rows(rows)}")
    for note in reading.notes:
        grid.add_row("note", note)


def print_reading(facts: dict[str, str], skipped: dict[str, list[int]], notes: list[str]) -> None:
    grid = summary_grid()
    for name, fact in facts.items():
        grid.add_row(name, printable(fact))
    grid.add_row("skipped rows", f"{sum(map(len, skipped.values())):,}")
    for reason, rows in skipped.items():
        grid.add_row("", f"{reason}: row {_first_rows(rows)}")
    for note in notes:
        grid.add_row("note", note)
    results.print(grid)


def _first_rows(rows: list[int]) -> str:
    more = f" and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
    return ", ".join(map(str, rows[:_ROWS_SHOWN])) + more
