"""Reading a user's small file, within a stated size."""

from io import BytesIO, TextIOWrapper
from pathlib import Path

from cgrdqn.errors import InputError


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
