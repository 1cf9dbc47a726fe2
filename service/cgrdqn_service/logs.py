"""The service's log: one line of JSON for each event, or plain text for a terminal."""

import logging
import time
from collections.abc import Callable
from typing import Literal

from pythonjsonlogger.json import JsonFormatter

LogFormat = Literal["json", "text"]
_REPEAT_S = 60


class _TextFormatter(logging.Formatter):
    def __init__(self, escape: Callable[[str], str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._escape = escape

    def format(self, record: logging.LogRecord) -> str:
        record.msg, record.args = self._escape(record.getMessage()), None
        return "\n".join(map(self._escape, super().format(record).split("\n")))  # A traceback has many lines.


class _RareWarnings(logging.Filter):
    """Passes each kind of warning once a minute. The HTTP server warns of every malformed request."""

    def __init__(self) -> None:
        super().__init__()
        self._next_s: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        kind = record.pathname, record.lineno
        if record.levelno == logging.WARNING:
            if time.monotonic() < self._next_s.get(kind, 0):
                return False
            self._next_s[kind] = time.monotonic() + _REPEAT_S
        return True


def configure_logs(log_format: LogFormat, escape: Callable[[str], str]) -> None:
    """`escape` makes users' words safe for a terminal, which JSON does by itself."""
    handler = logging.StreamHandler()
    if log_format == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp="time")
        )
    else:
        handler.setFormatter(_TextFormatter(escape))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    logging.getLogger("uvicorn.error").addFilter(_RareWarnings())
