"""cgrdqn serve: the service."""

from typing import Annotated

import typer

from cgrdqn_cli.options import (
    DataDirOption,
    FramesRedisOption,
    LogFormatOption,
    MapCreditOption,
    MapTilesOption,
    PolicyOption,
    RedisOption,
    console_settings,
    data_folder,
    load_policy,
    start_logs,
)


def serve(
    host: Annotated[
        str, typer.Option(help="Beyond loopback, put TLS in front: the token travels in the clear.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    redis_url: RedisOption = None,
    frames_redis_url: FramesRedisOption = None,
    data_dir: DataDirOption = None,
    policy: PolicyOption = None,
    map_tiles: MapTilesOption = None,
    map_credit: MapCreditOption = "",
    log_format: LogFormatOption = None,
) -> None:
    """Run the scheduling service."""
    from cgrdqn_service import server
    from cgrdqn_service.auth.admin_token import admin_token

    start_logs(log_format)
    data_dir = data_folder(data_dir)
    loaded, console = load_policy(policy), console_settings(map_tiles, map_credit)
    with server.listen(host, port) as listener:
        server.serve(listener, redis_url, data_dir, loaded, admin_token(data_dir), console, frames_redis_url)
