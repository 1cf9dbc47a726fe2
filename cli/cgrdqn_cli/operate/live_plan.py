"""cgrdqn sorties --fleet: a docked fleet's plan as it stands."""

from typing import TYPE_CHECKING

from cgrdqn_cli.operate.flights import extent
from cgrdqn_cli.remote import connect
from cgrdqn_cli.terminal import local, print_line, print_model, print_rows

if TYPE_CHECKING:
    from cgrdqn.protocol.flying.sortie_board import ShownSortie, SortieBoard, WindStatus


def show_live_plan(url: str, fleet: str, as_json: bool) -> None:
    from cgrdqn.client.http import fleet_path
    from cgrdqn.protocol.flying.sortie_board import SortieBoard

    board = connect(url).get(f"{fleet_path(fleet)}/sorties", SortieBoard)
    if as_json:
        print_model(board)
        return
    print_line(
        f"{'Simulated fleet' if board.simulated else 'Fleet'} {fleet} at {local(board.time)}: "
        f"{board.airborne} of {len(board.drones)} drones may be up, and the limit is {board.max_airborne}."
    )
    for line in (*_wind(board.wind), *board.notes):
        print_line(line)
    for title, header, rows in _tables(board):
        if rows:
            print_line("")
            print_line(title)
            print_rows(header, rows)
    if any(sortie.state == "advice" for sortie in board.sorties):
        print_line("")
        print_line("A sortie that is advice does not launch until `cgrdqn flights release` releases it.")


def _wind(wind: "WindStatus") -> list[str]:
    lines = [f"The {wind.grounded_by} rules out flying."] if wind.grounded_by else []
    if wind.gust_m_s is None:
        return lines
    source = "an override" if wind.age_s is None else f"a report {wind.age_s // 60} min old"
    return [
        f"Gusts aloft are about {wind.gust_m_s:.1f} m/s, from {source}. The limit is {wind.limit_m_s:g}.",
        *lines,
    ]


def _tables(board: "SortieBoard") -> list[tuple[str, list[str], list[list[object]]]]:
    return [
        (
            "Sorties, as predicted",
            ["id", "state", "drone", "launch", "land", "sites", "Wh"],
            [_sortie_row(sortie) for sortie in board.sorties if sortie.state != "landed"],
        ),
        (
            "Gaps, even if all are released",
            ["site", "from", "to", "cause"],
            [[gap.site, local(gap.since), local(gap.until), gap.cause] for gap in board.gaps],
        ),
        (
            "Drones that are given no sortie",
            ["drone", "why"],
            [[drone.id, drone.unavailable] for drone in board.drones if drone.unavailable],
        ),
        (
            "Directives",
            ["id", "directive", "extent", "by", "reason"],
            [[each.id, each.summary, extent(each), each.author, each.reason] for each in board.directives],
        ),
    ]


def _sortie_row(sortie: "ShownSortie") -> list[object]:
    state = f"{sortie.state}, home early ({sortie.recall.cause})" if sortie.recall else sortie.state
    sites = " > ".join(visit.site for visit in sortie.visits)
    return [
        sortie.id,
        state,
        sortie.drone,
        local(sortie.launch),
        local(sortie.land),
        sites,
        f"{sortie.energy_wh:.0f}",
    ]
