"""What some tests need from outside the repository. Without it they skip, except in CI, where they fail."""

import os
import shutil
from pathlib import Path

import pytest

from support.running import ROOT


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or _missing(f"{name} is not on PATH")


def postgres_program(name):
    """Debian keeps the server's programs off PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or program(name)


def library(name):
    found = next(Path("/usr/lib").glob(f"*/{name}"), None)
    return found or _missing(f"the library {name} is not installed")


def sumo_tool(name):
    path = Path(os.environ.get("SUMO_HOME", "/usr/share/sumo"), "tools", name)
    return path if path.exists() else _missing(f"SUMO's {name} is not installed; set SUMO_HOME")


def node_module(name):
    path = ROOT / "node_modules" / name
    return path if path.exists() else _missing(f"{name} is not installed; run npm ci")


def real_data(name):
    """The path of a published data set, which its licence or size keeps out of the repository."""
    path = ROOT.parent / "shared/data" / name
    return path if path.exists() else _missing(f"the data set {name} is not beside this checkout")


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
