"""The count report's main figures, in the terminal."""

from cgrdqn.protocol.counting.count_report import CountReport, SiteReport
from cgrdqn.reporting import words
from cgrdqn.reporting.summaries import busiest
from cgrdqn_cli.terminal import print_line, print_rows


def print_summary(report: CountReport) -> None:
    print_line(f"Fleet {report.fleet}: {words.period(report)}")
    if report.simulated:
        print_line(words.SIMULATED)
    print_line("")
    print_rows(
        ["site", "watched", "vehicles seen", "unassigned", "heavy", "quarter-hours"], map(_seen, report.sites)
    )
    print_line("")
    peaks = (
        [
            site.title,
            f"{words.day(peak.start)} {words.hour(peak, report.timezone)}",
            words.volume(peak.vehicles, peak.basis),
            peak.basis,
            words.number(peak.factor, 2),
        ]
        for site in report.sites
        for peak in (busiest(site, "morning"), busiest(site, "evening"))
        if peak
    )
    if_none = "No peak hour: that needs four quarter-hours in a row, counted or estimated."
    print_rows(["site", "busiest peak hours", "vehicles", "basis", "PHF"], peaks, if_none)
    for site in report.sites:
        if comparison := site.comparison:
            print_line("")
            print_line(f"{site.title}: {comparison.note}")
            rows = [
                [
                    each.level,
                    each.basis,
                    each.volumes,
                    words.number(each.error_pct, 1),
                    words.number(each.mean_geh, 2),
                    words.percent(each.geh_under_5_share),
                ]
                for each in comparison.agreement
            ]
            if rows:
                print_rows(["by", "basis", "hourly volumes", "error, %", "mean GEH", "GEH under 5"], rows)


def _seen(site: SiteReport) -> list[str]:
    return [
        site.title,
        words.duration(site.seen.watched_s),
        words.number(site.seen.vehicles),
        words.number(site.seen.unassigned if site.bins else None),
        words.percent(site.seen.heavy_share),
        ", ".join(f"{quarters:,} {basis}" for basis, quarters in words.bases(site).items() if quarters),
    ]
