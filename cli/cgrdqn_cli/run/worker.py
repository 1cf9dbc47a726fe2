"""cgrdqn worker: runs the networks on raw frames."""

import asyncio
import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from cgrdqn.errors import InputError
from cgrdqn_cli import options
from cgrdqn_cli.study.detect import VehiclesOption

_NICENESS = 10
"""A lower CPU priority, so that a replica on the same machine still decides on time."""


def worker(
    detector: options.DetectorOption = None,
    vehicles: VehiclesOption = None,
    pointnet: Annotated[
        Path | None, typer.Option(help="A PointNet file, instead of the shipped one.")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="For the detector.")] = 1,
    redis_url: options.RedisOption = None,
    frames_redis_url: options.FramesRedisOption = None,
    data_dir: options.DataDirOption = None,
    log_format: options.LogFormatOption = None,
) -> None:
    """Find vehicles in the images and point clouds that drones upload. Run any number, on any machines."""
    from cgrdqn.model.settings import Modality
    from cgrdqn.perception.camera import Camera
    from cgrdqn.perception.lidar import Lidar
    from cgrdqn_service.perception.worker import Finder, Worker
    from cgrdqn_service.store import Store
    from cgrdqn_service.store.connection import MEMORY_URL
    from cgrdqn_service.store.private import private_url

    if redis_url == MEMORY_URL:
        raise InputError(f"a worker cannot share the service's {MEMORY_URL} store. It needs a real Redis")
    options.start_logs(log_format)
    os.nice(_NICENESS)
    finders: dict[Modality, Finder] = {"lidar": (Lidar(pointnet) if pointnet else Lidar()).find}
    if detector:
        finders["rgb"] = Camera(detector, threads, vehicles=vehicles or ()).find

    def find_store() -> Store:
        return Store(redis_url or private_url(options.data_folder(data_dir)), frames_redis_url)

    running = Worker(find_store(), finders, None if redis_url else find_store)

    async def until_stopped() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.stop)
        await running.run()

    takes = "images and point clouds" if detector else "point clouds. For images, give --detector"
    logging.getLogger(__name__).info("worker %s takes %s", running.name, takes)
    asyncio.run(until_stopped())
