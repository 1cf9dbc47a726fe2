"""The lines that close a report on how a file was read."""

from typing import TYPE_CHECKING

from rich.table import Column, Table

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
    grid.add_row(
        f"{unit}s", f"{reading.rows:,}, of which {sum(map(len, reading.skipped.values())):,} skipped"
    )
    for reason, rows in reading.skipped.items():
        more = f" and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
        grid.add_row("skipped", f"{reason}: {unit} {', '.join(map(str, rows[:_ROWS_SHOWN]))}{more}")
    for note in reading.notes:
        grid.add_row("note", note)
