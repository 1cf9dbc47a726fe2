"""The first admin token, with which all others are issued."""

import logging
import os
import re
import secrets
from pathlib import Path

from cgrdqn.errors import InputError
from cgrdqn.protocol.fleets import TOKEN_PATTERN

log = logging.getLogger(__name__)


def admin_token(data_dir: Path) -> str:
    """Return CGRDQN_ADMIN_TOKEN, or else the token in `data_dir`, which is made at first start."""
    if token := os.environ.get("CGRDQN_ADMIN_TOKEN"):
        return _checked(token, "CGRDQN_ADMIN_TOKEN")
    path = data_dir / "admin-token"
    if not path.exists():
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(secrets.token_urlsafe(32) + "\n")
    log.info("the admin token is in %s", path)
    return _checked(path.read_text("ascii", errors="replace").strip(), str(path))


def _checked(token: str, source: str) -> str:
    if not re.fullmatch(TOKEN_PATTERN, token):
        raise InputError(f"{source}: a token must be printable ASCII with no spaces")
    return token
