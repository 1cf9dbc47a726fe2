"""cgrdqn serve: the service."""

from typing import Annotated

import typer

from cgrdqn_cli import options


def serve(
    host: Annotated[
        str, typer.Option(help="Beyond loopback, put TLS in front: the token travels in the clear.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    redis_url: options.RedisOption = None,
    frames_redis_url: options.FramesRedisOption = None,
    archive_url: Annotated[
        str | None,
        typer.Option(
            envvar="CGRDQN_ARCHIVE_URL",
            help="postgresql://... or sqlite:///PATH. Default: in the data folder, or with --redis-url none.",
        ),
    ] = None,
    data_dir: options.DataDirOption = None,
    policy: options.PolicyOption = None,
    map_tiles: options.MapTilesOption = None,
    map_credit: options.MapCreditOption = "",
    log_format: options.LogFormatOption = None,
) -> None:
    """Run the scheduling service."""
    from cgrdqn_service import server
    from cgrdqn_service.archive.urls import parse_url
    from cgrdqn_service.auth.admin_token import admin_token

    options.start_logs(log_format)
    data_dir = options.data_folder(data_dir)
    loaded, console = options.load_policy(policy), options.console_settings(map_tiles, map_credit)
    archive = parse_url(archive_url) if archive_url else None
    with server.listen(host, port) as listener:
        server.serve(
            listener, redis_url, data_dir, loaded, admin_token(data_dir), console, frames_redis_url, archive
        )
