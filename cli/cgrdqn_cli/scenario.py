"""cgrdqn scenario: writes a scenario file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cgrdqn.errors import InputError
from cgrdqn.inputs.count_options import CountOptions
from cgrdqn.model.settings import MAX_DRONES
from cgrdqn_cli.count_options import (
    ColumnOption,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    IntervalOption,
    PositionOption,
    count_options,
)
from cgrdqn_cli.terminal import JsonFlag, print_json, printable, results


def scenario(
    out: Annotated[Path, typer.Option(help="The file to write.", metavar="FILE.toml")],
    counts: Annotated[Path | None, typer.Option(help="Traffic counts to take the sites from.")] = None,
    drones: Annotated[int | None, typer.Option(min=1, max=MAX_DRONES, help="The fleet's size.")] = None,
    per_site: Annotated[
        int, typer.Option(min=1, help="Watch only as many sites as can have this many drones.")
    ] = 1,
    like: Annotated[str | None, typer.Option(help="Instead of counts, a built-in scenario to copy.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    column: ColumnOption = None,
    date_order: DateOrderOption = None,
    position: PositionOption = None,
    decimal: DecimalOption = None,
    interval_min: IntervalOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonFlag = False,
) -> None:
    """Write a scenario file, from traffic counts or from a built-in one."""
    if counts and like:
        raise InputError("give --counts or --like, not both")
    if counts:
        if drones is None:
            raise InputError("--counts needs --drones")
        reading = count_options(column, date_order, position, decimal, interval_min, encoding)
        text, facts, lines = _from_counts(counts, reading, drones, per_site, out)
    else:
        text, facts, lines = _copy(like or "reference", drones), {}, []
    if out.exists() and not force and out.read_bytes() not in (text.encode(), b""):
        raise InputError(f"{out} exists, and may hold your edits. Add --force to replace it")
    out.write_text(text, encoding="utf-8")
    if as_json:
        print_json({"out": str(out), **facts})
    else:
        for line in (*lines, f"Wrote {out}. Run it with: cgrdqn demo --scenario {out}"):
            results.print(printable(line), soft_wrap=True)


def _copy(name: str, drones: int | None) -> str:
    import tomlkit

    from cgrdqn.world.scenario import built_in_text

    document: Any = tomlkit.parse(built_in_text(name))
    if drones:
        document["grid"]["drones"] = drones
    return tomlkit.dumps(document)


def _from_counts(
    path: Path, reading: CountOptions, drones: int, per_site: int, out: Path
) -> tuple[str, dict[str, object], list[str]]:
    """The file's text, and what was done, both as data and in words."""
    from cgrdqn.inputs.counts import read_counts
    from cgrdqn.world.scenario import parse_scenario
    from cgrdqn.world.stationing import sites_within_reach, station

    counts = read_counts(path, reading)
    try:
        plan = station(counts, drones, per_site)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    made = parse_scenario(plan.text, out)
    within_reach, sites = sites_within_reach(made), len(plan.watched)

    lines = [f"{drones} drones watch {sites} of the {len(counts.sites)} sites."]
    for why, left_out in (("want of drones", plan.too_few_drones), ("want of a position", plan.no_position)):
        if left_out:
            lines.append(f"Left out for {why}, busiest first: {', '.join(left_out)}")
    if counts.skipped_rows:
        lines.append(f"{counts.skipped_rows:,} rows were skipped. `cgrdqn inspect counts` says why.")
    lines.append(
        f"Sites that can be held at accuracy {made.limits.min_accuracy}, with every drone on station "
        f"at full load and {max(made.conditions.loss):.0%} loss:"
    )
    for weather, met in within_reach.items():
        lines.append(
            f"  {weather:<6}{met:>5} of {sites}  {'all' if met == sites else 'some' if met else 'none'}"
        )
    if drones < 2 * sites:
        lines.append(
            "A lone drone needs daylight. With --per-site 2, fewer sites are watched in more weathers."
        )
    lines.append("A site has less cover than this while one of its drones is away recharging.")
    facts = {
        "drones": drones,
        "sites": plan.watched,
        "left_out": plan.too_few_drones,
        "no_position": plan.no_position,
        "skipped_rows": counts.skipped_rows,
        "sites_within_reach": within_reach,
    }
    return plan.text, facts, lines
