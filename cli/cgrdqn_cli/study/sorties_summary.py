"""A plan of sorties, in the terminal."""

from cgrdqn.missions.briefing import PREDICTION, Briefing
from cgrdqn.protocol.flying.gap_words import GAP_WORDS
from cgrdqn.protocol.tables import Table
from cgrdqn_cli.terminal import print_line, print_rows

_MOST_ROWS, _MOST_REASONS, _MOST_SORTIES = 20, 8, 12


def print_briefing(briefing: Briefing) -> None:
    print_line(f"{briefing.name}: {briefing.survey}")
    print_line("  ".join(f"{term}: {figure}." for term, figure in briefing.facts.items()))
    _print_table(briefing.sites(), len(briefing.problem.sites), "sites, none watched less")
    _print_table(briefing.docks(), len(briefing.problem.docks), "docks")
    for cause, cost, texts in briefing.causes():
        print_line("")
        print_line(f"{GAP_WORDS[cause].capitalize()}: {cost} unwatched")
        for text in texts[:_MOST_REASONS]:
            print_line(f"  {text}")
        _print_rest(len(texts) - _MOST_REASONS, "reasons")
    if briefing.flights:
        _print_table(briefing.sorties(_MOST_SORTIES), len(briefing.flights), "sorties")
    print_line("")
    for note in (*briefing.notes, PREDICTION):
        print_line(note)


def _print_table(table: Table, total: int, rest: str) -> None:
    rows = list(table.rows)[:_MOST_ROWS]
    print_line("")
    print_rows(table.columns, rows)
    _print_rest(total - len(rows), rest)


def _print_rest(number: int, rest: str) -> None:
    if number > 0:
        print_line(f"... and {number:,} more {rest}. The files of --out DIR have them all.")
