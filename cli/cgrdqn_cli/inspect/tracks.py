"""cgrdqn inspect tracks: how a file of vehicle tracks is read."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn_cli.data_options import BicyclesFlag, OriginOption, parse_origin
from cgrdqn_cli.reading_summary import print_reading
from cgrdqn_cli.terminal import JsonFlag, print_json


def tracks(
    file: Annotated[Path, typer.Argument(help="SUMO FCD as XML or CSV, or Geo-trax CSV.", metavar="FILE")],
    origin: OriginOption = None,
    bicycles: BicyclesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the vehicles in a file of tracks, and the rows skipped."""
    import numpy as np

    from cgrdqn.inputs.tracks.reader import read_tracks

    found = read_tracks(file, parse_origin(origin), bicycles)
    kinds, notes = dict(Counter(found.kinds).most_common()), list(found.notes)
    speed_m_s = round(float(np.nanmean(found.speed_m_s)), 2) if np.isfinite(found.speed_m_s).any() else None
    if not found.is_placed:
        notes.append("A scenario needs --origin LAT,LON, the place where x = 0, y = 0 is.")
    if as_json:
        print_json(
            {
                "format": found.form,
                "vehicles": len(found.ids),
                "by_type": kinds,
                "bicycles_left_out": sum(found.left_out.values()),
                "positions": len(found.time_s),
                "duration_s": round(found.duration_s, 3),
                "step_s": found.step_s,
                "mean_speed_m_s": speed_m_s,
                "area": found.area if found.is_placed else None,
                "skipped_rows": found.skipped_rows,
                "skipped": found.skipped,
                "notes": notes,
            }
        )
        return
    south, west, north, east = found.area.values()
    facts = {
        "format": found.form,
        "vehicles": f"{len(found.ids):,} ({_by_type(kinds)})",
        "positions": f"{len(found.time_s):,}, every {found.step_s:.3g} s for {found.duration_s:,.1f} s",
        "area": f"{south:.5f},{west:.5f} to {north:.5f},{east:.5f}" if found.is_placed else "not known",
        "mean speed": "not known" if speed_m_s is None else f"{speed_m_s * 3.6:.1f} km/h",
    }
    if found.left_out:
        facts["left out"] = f"{_by_type(found.left_out)}; --bicycles counts them"
    print_reading(facts, found.skipped, notes)


def _by_type(kinds: dict[str, int]) -> str:
    shown = [f"{count:,} {kind[:40] or 'of no type'}" for kind, count in kinds.items()]
    return ", ".join(shown[:8]) + (", ..." if shown[8:] else "")
