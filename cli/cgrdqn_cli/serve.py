"""cgrdqn serve: the service."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from cgrdqn_cli.options import (
    MapCreditOption,
    MapTilesOption,
    PolicyOption,
    RedisOption,
    console_settings,
    load_policy,
)


def serve(
    host: Annotated[
        str, typer.Option(help="Beyond loopback, put TLS in front: the token travels in the clear.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    redis_url: RedisOption = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            envvar="CGRDQN_DATA_DIR",
            help="For the token and the private store. Default: your own app folder.",
        ),
    ] = None,
    policy: PolicyOption = None,
    map_tiles: MapTilesOption = None,
    map_credit: MapCreditOption = "",
    log_format: Annotated[
        Literal["json", "text"] | None,
        typer.Option(envvar="CGRDQN_LOG_FORMAT", help="Default: text on a terminal, and otherwise JSON."),
    ] = None,
) -> None:
    """Run the scheduling service."""
    from cgrdqn_service import server
    from cgrdqn_service.admin_token import admin_token
    from cgrdqn_service.logs import configure_logs

    configure_logs(log_format or ("text" if sys.stderr.isatty() else "json"))
    data_dir = data_dir or Path(typer.get_app_dir("cgrdqn"))
    loaded, console = load_policy(policy), console_settings(map_tiles, map_credit)
    with server.listen(host, port) as listener:
        server.serve(listener, redis_url, data_dir, loaded, admin_token(data_dir), console)
