"""cgrdqn detect: what a detector finds in one image."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cgrdqn.errors import InputError, naming
from cgrdqn.files import read_bytes, write_whole
from cgrdqn.model.vehicles import class_of
from cgrdqn_cli.options import DetectorOption
from cgrdqn_cli.remote import checked
from cgrdqn_cli.terminal import JsonFlag, notes, print_json, print_line, print_table, results

if TYPE_CHECKING:
    from cgrdqn.protocol.uploads import CameraPose

VehiclesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--vehicle", metavar="CLASS", help="A class to count; repeat it. Default: those named like vehicles."
    ),
]
_POSE = "The camera's pose, to put vehicles on the ground. Default: a DJI still's own tags"
_POSE_OPTIONS = "--lat, --lon, --height-m and --fov-deg"


def _pose_option(meaning: str) -> Any:
    return typer.Option(help=meaning, rich_help_panel=_POSE)


def detect(
    image: Annotated[Path, typer.Argument(help="A JPEG or PNG.", metavar="IMAGE")],
    detector: DetectorOption = None,
    out: Annotated[Path | None, typer.Option(help="Draw the boxes into this .png or .jpg.")] = None,
    tiles: Annotated[bool, typer.Option(help="Search a large frame in overlapping tiles.")] = True,
    min_confidence: Annotated[float, typer.Option(help="Leave out weaker boxes.")] = 0.25,
    vehicles: VehiclesOption = None,
    lat: Annotated[float | None, _pose_option("Latitude.")] = None,
    lon: Annotated[float | None, _pose_option("Longitude.")] = None,
    height_m: Annotated[float | None, _pose_option("Above the ground.")] = None,
    fov_deg: Annotated[float | None, _pose_option("Across the image's width.")] = None,
    yaw_deg: Annotated[float | None, _pose_option("Clockwise from north. Default: 0.")] = None,
    pitch_deg: Annotated[float | None, _pose_option("Up from level. Default: -90, straight down.")] = None,
    roll_deg: Annotated[float | None, _pose_option("Right side down. Default: 0.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find objects in an image. With a pose, find the vehicles on the ground, as a worker does."""
    from cgrdqn.perception.camera import Camera
    from cgrdqn.perception.camera.detector import Detector
    from cgrdqn.perception.camera.drawing import draw_boxes
    from cgrdqn.perception.camera.images import MAX_IMAGE_BYTES, read_image
    from cgrdqn.perception.camera.pose_tags import tagged_pose
    from cgrdqn.perception.camera.yolo_file import HOW_TO_EXPORT

    if not detector:
        raise InputError(f"give --detector MODEL.onnx, as none is shipped. {HOW_TO_EXPORT}")
    if not 0 < min_confidence < 1:
        raise InputError("--min-confidence must be above 0 and below 1")
    angles = {"yaw_deg": yaw_deg, "pitch_deg": pitch_deg, "roll_deg": roll_deg}
    options = {"lat": lat, "lon": lon, "height_m": height_m, "fov_deg": fov_deg} | angles
    given = {name: value for name, value in options.items() if value is not None}
    content = read_bytes(image, MAX_IMAGE_BYTES)
    with naming(image):
        pixels = read_image(content)
    if out:
        _check_out(out, image)
    # A position in the options is another pose. Any other option corrects or completes the tags.
    tags = {} if given.keys() & {"lat", "lon"} else tagged_pose(content, (pixels.shape[1], pixels.shape[0]))
    if vehicles and not (tags or given):
        raise InputError(f"--vehicle chooses what is put on the ground, so it needs {_POSE_OPTIONS}")
    pose, found = None, None
    try:
        if tags or given:
            pose = _pose(tags, given)
            camera = Camera(detector, vehicles=vehicles or (), tiled=tiles, min_confidence=min_confidence)
            names, (boxes, found) = camera.detector.names, camera.locate(pixels, pose)
            if taken := [f"{name} {value:.9g}" for name, value in tags.items() if name not in given]:
                print_line(f"From the image's tags: {', '.join(taken)}", notes)
            print_line(f"Counted as vehicles: {', '.join(camera.vehicles)}", notes)
    except InputError as error:
        if given or vehicles:
            raise
        print_line(f"Nothing is put on the ground: {error}", notes)
    if found is None:
        finder = Detector(detector, tiled=tiles, min_confidence=min_confidence)
        names, boxes = finder.names, finder.detect(pixels)
    if out:
        drawn = BytesIO()
        draw_boxes(pixels, boxes, names).save(drawn, "PNG" if out.suffix.lower() == ".png" else "JPEG")
        write_whole(out, drawn.getvalue())

    detections: list[dict[str, Any]] = [
        {
            "box": box.round(2).tolist(),
            "label": names[kind],
            "class": class_of(names[kind]),
            "confidence": round(float(confidence), 4),
        }
        for box, kind, confidence in zip(boxes.corners_px, boxes.kind, boxes.confidence, strict=True)
    ]
    document = {"width_px": pixels.shape[1], "height_px": pixels.shape[0], "detections": detections}
    if pose and found and found.footprint is not None:
        document["pose"] = pose.model_dump()
        document["footprint"] = found.footprint.round(7).tolist()
        for detection, position in zip(detections, found.position.round(7).tolist(), strict=True):
            detection["lat"], detection["lon"] = position
    if as_json:
        print_json(document)
    else:
        _show(detections, ("lat", "lon") if found else ())


def _pose(tags: dict[str, float], given: dict[str, float]) -> "CameraPose":
    from cgrdqn.protocol.uploads import CameraPose

    fields = tags | given
    needed = ("lat", "lon", "height_m", "fov_deg", "yaw_deg", "pitch_deg")
    if tags and (missing := [f"--{name.replace('_', '-')}" for name in needed if name not in fields]):
        advice = _POSE_OPTIONS if "--lat" in missing or "--lon" in missing else " and ".join(missing)
        raise InputError(f"the image's tags hold only part of its pose. Give {advice}")
    try:
        return checked(CameraPose, **fields)
    except InputError as error:
        raise InputError(f"the pose ({'its tags, or ' if tags else ''}{_POSE_OPTIONS}): {error}") from None


def _check_out(out: Path, image: Path) -> None:
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{out}: --out must end in .png or .jpg")
    if out.exists() and out.samefile(image):
        raise InputError(f"{out}: --out would overwrite the image")


def _show(detections: list[dict[str, Any]], place: tuple[str, ...]) -> None:
    rows = [["label", "class", "confidence", "x1", "y1", "x2", "y2", *place]]
    for each in detections:
        figures = [f"{each['confidence']:.2f}", *(f"{edge:.0f}" for edge in each["box"])]
        rows.append([each["label"], each["class"], *figures, *(f"{each[key]:.6f}" for key in place)])
    if detections:
        print_table(rows)
    results.print(f"{len(detections)} found")
