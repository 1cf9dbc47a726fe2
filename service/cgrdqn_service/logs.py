"""The service's log: one line of JSON for each event, or plain text for a terminal."""

import logging
from typing import Literal

from pythonjsonlogger.json import JsonFormatter

LogFormat = Literal["json", "text"]


def configure_logs(log_format: LogFormat) -> None:
    handler = logging.StreamHandler()
    if log_format == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp="time")
        )
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
