"""Reading a user's small file within stated limits, and writing files whole or not at all."""

import errno
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from cgrdqn.errors import InputError

MAX_KEY_PARTS, MAX_KEYS = 16, 100_000
"""A table, or the error for an unknown key, takes about 1 kB. A dotted key takes the square of its length."""
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
_KEY_PART = r"\.[ \t]*+[\w-]++[ \t]*+"
_LONG_KEY = re.compile(rf"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}")
_KEY_OR_TABLE = re.compile(rf"=|^[ \t]*+\[|{_KEY_PART}(?=[.=\]])", re.MULTILINE)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1_000_000} MB")
    return content


def read_text(path: Path, max_bytes: int) -> str:
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, max_bytes)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (at byte {error.start}). Save it as UTF-8") from None


def parse_toml(text: str) -> dict[str, Any]:
    bare = _STRING_OR_COMMENT.sub("s", text)
    if _LONG_KEY.search(bare):
        raise InputError(f"a dotted key has over {MAX_KEY_PARTS} parts, the limit")
    if _KEY_OR_TABLE.subn("", bare)[1] > MAX_KEYS:
        raise InputError(f"over {MAX_KEYS:,} keys and tables, the limit")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"not valid TOML: {error!s:.200}") from None
    except RecursionError:
        raise InputError("not valid TOML: its arrays or tables are nested too deeply") from None


def write_whole(path: Path, content: bytes | str, mode: int | None = None) -> None:
    """Write a file, or on failure leave it as it was. Text is written as UTF-8."""
    write_together({path: content.encode() if isinstance(content, str) else content}, mode)


def write_together(contents: Mapping[Path, bytes], mode: int | None = None) -> None:
    """Write each file beside its place, and move them in once all are on the disk.

    A link is followed. Without a `mode`, a file that is replaced keeps its own.
    """
    with ExitStack() as clean_up:
        moves = []
        for path, content in contents.items():
            with _naming_failure(path):
                if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
                    path.write_bytes(content)
                    continue
                target = Path(os.path.realpath(path))
                draft = target.with_name(f".cgrdqn-{secrets.token_hex(6)}.partial")
                clean_up.callback(draft.unlink, missing_ok=True)
                _write_draft(draft, target, content, mode)
                moves.append((path, draft, target))
        for path, draft, target in moves:
            with _naming_failure(path):
                draft.replace(target)


def _write_draft(draft: Path, target: Path, content: bytes, mode: int | None) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    with open(draft, "xb", opener=partial(os.open, mode=mode or 0o666)) as file:
        if mode is None and target.exists():
            shutil.copymode(target, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def drop_unfinished_line(path: Path) -> None:
    """Cut a file that grows line by line back to its last whole line."""
    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)


@contextmanager
def _naming_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
