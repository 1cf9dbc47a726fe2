"""A rehearsal beside its plan, in the terminal and as JSON."""

from collections import Counter

from cgrdqn.protocol.flying.sorties import Plan
from cgrdqn.world.docks.rehearsal import Rehearsal
from cgrdqn_cli.terminal import print_line, print_rows

_SIMULATION = "A rehearsal is one simulation, with assumed gusts, errors and [faults]. No aircraft flew it."


class RehearsedPlan(Plan):
    rehearsal: Rehearsal


def print_rehearsal(plan: Plan, rehearsal: Rehearsal) -> None:
    print_line("")
    print_rows(
        ["", "watched", "sorties", "kWh"],
        [
            [name, f"{each.watched_share:.1%}", f"{len(each.sorties):,}", f"{each.energy_wh / 1000:,.1f}"]
            for name, each in (("planned", plan), ("rehearsed", rehearsal))
        ],
    )
    if rehearsal.sorties:
        print_line(f"Lowest charge on landing: {min(each.landing_pct for each in rehearsal.sorties):.0f}%.")
    if early := Counter(sortie.early for sortie in rehearsal.sorties if sortie.early):
        print_line(
            f"Home early: {', '.join(f'{number:,} ({cause})' for cause, number in early.most_common())}."
        )
    print_line(_SIMULATION)
