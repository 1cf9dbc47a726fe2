"""The first admin token, with which all others are issued."""

import fcntl
import logging
import os
import re
import secrets
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.files import write_whole
from cgrdqn.protocol.fleets import TOKEN_PATTERN

log = logging.getLogger(__name__)


def admin_token(data_dir: Path) -> str:
    """Return CGRDQN_ADMIN_TOKEN, or else the token in `data_dir`, which is made at first start."""
    if token := os.environ.get("CGRDQN_ADMIN_TOKEN"):
        return _checked(token, "CGRDQN_ADMIN_TOKEN")
    path = data_dir / "admin-token"
    if not _stored(path):  # Release 0.2 left an empty file if the disk was full.
        _make(path)
    log.info("the admin token is in %s", path)
    return _checked(_stored(path), str(path))


def _stored(path: Path) -> str:
    return path.read_text("ascii", errors="replace").strip() if path.exists() else ""


def _make(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # Replicas that start together must agree on the token.
        if not _stored(path):
            write_whole(path, secrets.token_urlsafe(32) + "\n", mode=0o600)
    finally:
        os.close(folder)


def _checked(token: str, source: str) -> str:
    if not re.fullmatch(TOKEN_PATTERN, token):
        raise InputError(f"{source}: a token must be printable ASCII with no spaces")
    return token
