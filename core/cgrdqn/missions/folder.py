"""The folder that holds one plan's files, and never parts of two."""

import re
from collections.abc import Mapping
from hashlib import file_digest, sha256
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.files import read_bytes, write_together, write_whole
from cgrdqn.missions import tables
from cgrdqn.missions.briefing import Briefing
from cgrdqn.missions.dji import dji_wayline
from cgrdqn.missions.page import write_page
from cgrdqn.missions.qgroundcontrol import qgroundcontrol_plan
from cgrdqn.protocol.tables import csv_lines

PAGE, PLANS, WAYLINES = "plan.html", "qgroundcontrol", "dji"
MAX_MISSIONS = 10_000
_JSON = "plan.json"
_TABLES = {
    "sorties.csv": tables.sorties_table,
    "visits.csv": tables.visits_table,
    "gaps.csv": tables.gaps_table,
}
_MISSION = re.compile(r"\d{4,}-\d{8}-\d{4}-[A-Za-z0-9-]+\.(plan|kmz)")
_DIGESTS, _MAX_DIGESTS_BYTES = ".cgrdqn-plan", 20_000_000
"""It lists the digests of what was written, so that those files are known from any that were not."""


def plan_files(briefing: Briefing) -> dict[str, bytes]:
    """Return a plan's files by their paths in the folder."""
    files = {PAGE: write_page(briefing).encode(), _JSON: briefing.plan.model_dump_json().encode()}
    for name, table in _TABLES.items():
        # Without the byte order mark, Excel garbles names that are not ASCII.
        files[name] = "".join(csv_lines(table(briefing))).encode("utf-8-sig")
    airframe = briefing.problem.airframe
    for flight in briefing.flights[:MAX_MISSIONS]:
        stem, sortie = flight.file_stem, flight.sortie
        files[f"{PLANS}/{stem}.plan"] = qgroundcontrol_plan(sortie, airframe)
        files[f"{WAYLINES}/{stem}.kmz"] = dji_wayline(sortie, airframe, flight.may_return_straight)
    return files


def earlier_files(folder: Path) -> dict[Path, str]:
    """Return the digests of an earlier plan's files. Raise InputError if anything else has such a name."""
    for path in (folder, folder / PLANS, folder / WAYLINES):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, where a folder is needed")
    record = folder / _DIGESTS
    written = set(read_bytes(record, _MAX_DIGESTS_BYTES).split()) if record.exists() else set()
    missions = (path for name in (PLANS, WAYLINES) for path in sorted((folder / name).glob("*")))
    named = [folder / name for name in (PAGE, _JSON, *_TABLES)]
    found = {}
    for path in (*named, *(path for path in missions if _MISSION.fullmatch(path.name))):
        if path.exists() or path.is_symlink():
            found[path] = _digest(path)
            if found[path].encode() not in written:
                raise InputError(
                    f"{path} was changed, or is not from a plan. It is kept, and nothing is written. "
                    "Move it, or choose another folder"
                )
    return found


def replace_plan(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a plan's files, and remove those of an earlier one."""
    earlier, contents = earlier_files(folder), {folder / name: content for name, content in files.items()}
    for parent in {path.parent for path in contents}:
        parent.mkdir(parents=True, exist_ok=True)
    digests = [sha256(content).hexdigest() for content in contents.values()]
    # Both plans are listed until one is left, so that the next run can finish one that was cut short.
    write_whole(folder / _DIGESTS, "\n".join([*earlier.values(), *digests]))
    write_together(contents)
    for path in earlier.keys() - contents.keys():
        path.unlink()
    write_whole(folder / _DIGESTS, "\n".join(digests))


def _digest(path: Path) -> str:
    """Return a plain file's digest, or else nothing."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
