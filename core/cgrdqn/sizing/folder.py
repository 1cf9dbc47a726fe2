"""The files that a sizing leaves, written without costing anyone their edits."""

import json
import os
from contextlib import suppress
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.files import write_together

REPORT, PLOT, MAP, FLEET = NAMES = ("size.json", "size.png", "stations.geojson", "fleet.toml")


def refuse_early(folder: Path, request: str, force: bool) -> None:
    """Before minutes of work. Only the same request again can give the same files."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: expected a folder that can be written to")
    taken = [folder / name for name in NAMES if (folder / name).exists()]
    if odd := [path for path in taken if not path.is_file()]:
        raise InputError(f"{odd[0]} is in the way, and is not a file")
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        force = force or json.loads((folder / REPORT).read_bytes())["request"] == request
    if taken and not force:
        raise _in_the_way(taken[0])


def write(folder: Path, contents: dict[str, bytes], force: bool) -> None:
    """All or none. An earlier fleet does not stay beside a report that found none."""
    for path in (folder / name for name in NAMES):
        if not force and path.exists() and path.read_bytes() != contents.get(path.name):
            raise _in_the_way(path)
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder / name: content for name, content in contents.items()})
    for name in set(NAMES) - contents.keys():
        (folder / name).unlink(missing_ok=True)


def _in_the_way(path: Path) -> InputError:
    return InputError(f"{path} exists, and may hold your edits. Add --force to replace it, or change --out")
