"""cgrdqn airv2x: replays a scene of the AirV2X-Perception data set, and scores what is found."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cgrdqn.errors import InputError
from cgrdqn.model.settings import ConfidenceTable, WeatherName
from cgrdqn_cli.options import DetectorOption
from cgrdqn_cli.study.detect import VehiclesOption
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_line, print_table, printable, progress_bar

if TYPE_CHECKING:
    from cgrdqn.evaluation.airv2x.replay import SensorScore


def airv2x(
    scene: Annotated[Path, typer.Argument(help="It holds timestamp_000000 and so on.", metavar="SCENE")],
    detector: DetectorOption = None,
    vehicles: VehiclesOption = None,
    classes: Annotated[
        list[int] | None,
        typer.Option(
            "--object-class", help="One of the scene's to score against; repeat it. Default: 1 to 6."
        ),
    ] = None,
    radius_m: Annotated[float, typer.Option(help="Of the site that lies under each drone.")] = 50,
    weather: Annotated[WeatherName, typer.Option(help="It sets how far each sensor is trusted.")] = "day",
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Take only every Nth timestamp.")] = 1,
    as_json: JsonFlag = False,
) -> None:
    """Score the camera, the LiDAR and their fusion on an AirV2X scene's drones."""
    from cgrdqn.evaluation.airv2x.reader import ROAD_USERS, moment_folders, read_moment
    from cgrdqn.evaluation.airv2x.replay import SceneScorer
    from cgrdqn.perception.camera import Camera
    from cgrdqn.perception.lidar import Lidar

    if not 0 < radius_m <= 2_000:
        raise InputError("--radius-m must be above 0 and at most 2000")
    folders = moment_folders(scene)[::every]
    camera = Camera(detector, vehicles=vehicles or ()) if detector else None
    scorer = SceneScorer(camera, Lidar(), radius_m, getattr(ConfidenceTable(), weather))
    with progress_bar() as progress:
        for folder in progress.track(folders, description="timestamps"):
            scorer.add(read_moment(folder, classes or ROAD_USERS))

    results, set_aside = [_row(*each) for each in scorer.results().items()], scorer.set_aside
    if not results:
        missing = (
            "it has no drone with a sensor" if camera else "it has no drone with a LiDAR. Try --detector"
        )
        raise InputError(printable(f"{scene}: no frame was usable: {set_aside[0] if set_aside else missing}"))
    if not camera:
        notes.print("The images were left out. Give --detector MODEL.onnx to use them.")
    if set_aside:
        print_line(f"Frames set aside: {len(set_aside)}. The first: {set_aside[0]}", notes)
    if as_json:
        print_json(
            {"timestamps": len(folders), "frames": scorer.frames, "results": results, "set_aside": set_aside}
        )
    else:
        print_table(
            [[key.replace("_", " ") for key in results[0]], *([*map(_cell, r.values())] for r in results)]
        )


def _row(name: str, total: "SensorScore") -> dict[str, Any]:
    return {
        "sensors": name,
        "present": total.detection.present,
        "detected": total.detection.detected,
        "precision": total.detection.precision,
        "recall": total.detection.recall,
        "sites": total.sites,
        "sites_known": total.sites_known,
        "true_count": total.true_count,
        "count": total.count,
        "count_error": total.count_error,
    }


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
