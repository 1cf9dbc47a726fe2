"""cgrdqn totals: energy and share met over a period."""

from itertools import islice
from typing import TYPE_CHECKING

from rich.table import Table

from cgrdqn_cli import terminal
from cgrdqn_cli.remote import LOCAL_URL, FleetOption, SinceOption, UntilOption, UrlOption, connect

if TYPE_CHECKING:
    from cgrdqn.protocol.answers import PeriodTotals

_SITES_SHOWN = 5


def totals(
    fleet: FleetOption,
    since: SinceOption = None,
    until: UntilOption = None,
    url: UrlOption = LOCAL_URL,
    as_json: terminal.JsonFlag = False,
    as_csv: terminal.CsvFlag = False,
) -> None:
    """Show energy and the share of sites met, achieved and planned. CSV has a row for each hour."""
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.answers import PeriodTotals, Totals
    from cgrdqn.protocol.tables import model_table

    terminal.one_format(as_json, as_csv)
    found = connect(url).get(f"{fleet_path(fleet)}/totals", Totals, since=since, until=until)
    if as_json:
        terminal.print_model(found)
    elif as_csv:
        terminal.print_csv(model_table(PeriodTotals, found.hours))
    elif not (total := found.total):
        terminal.results.print("The fleet has no slot that ended in that period.")
    else:
        terminal.results.print(_table(total, found.unmet_s))


def _achieved(total: "PeriodTotals") -> str:
    if total.met_share is None:
        return "not known: no achieved figure was kept for these slots"
    left_out = total.slots - total.achieved_slots
    note = f", without {left_out:,} slots that have no such figure" if left_out else ""
    return f"{total.met_share:.1%} achieved, at a mean accuracy of {total.mean_accuracy:.3f}{note}"


def _table(total: "PeriodTotals", unmet_s: dict[str, float]) -> Table:
    rows = {
        "period": f"{terminal.local(total.since)} to {terminal.local(total.until)}",
        "slots": f"{total.slots:,} decided, {total.missed_slots:,} missed",
        "fallbacks": total.fallback_slots,
        "sites met": _achieved(total),
        "planned": f"{total.planned_met_share:.1%}, at a mean accuracy of {total.planned_mean_accuracy:.3f}",
        "sensing": f"{total.sensing_wh:,.2f} Wh, of {total.commanded_wh:,.2f} commanded",
        "hovering": f"{total.flight_wh:,.1f} Wh",
        "saved": total.always_on_wh
        and terminal.saving(total.sensing_wh, total.always_on_wh, total.flight_wh),
        "most unmet": ", ".join(f"{site} {s:,.0f} s" for site, s in islice(unmet_s.items(), _SITES_SHOWN)),
    }
    table = Table.grid(padding=(0, 2))
    for name, text in rows.items():
        if text:
            table.add_row(name, terminal.printable(str(text)))
    return table
