"""Uploading raw frames, and reading traffic figures."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request

from cgrdqn.perception.camera.images import check_image
from cgrdqn.perception.lidar.clouds import check_cloud
from cgrdqn.protocol.tables import model_table
from cgrdqn.protocol.traffic import FleetTraffic, FrameStatus, TrafficFigure, TrafficPage
from cgrdqn.protocol.uploads import MAX_FRAME_BYTES, CloudInfo, FrameReply, ImageInfo
from cgrdqn_service.api.exports import OR_CSV, csv_response, json_or_csv
from cgrdqn_service.api.guard import allow
from cgrdqn_service.api.routes import DRONE, FLEET, READERS, DroneInPath, FleetInPath, SiteInPath, file_body
from cgrdqn_service.queries.periods import Period
from cgrdqn_service.queries.traffic import TrafficFilter, traffic_history, traffic_now
from cgrdqn_service.replica import Replica
from cgrdqn_service.store.perception.frames import FrameLabel

_IMAGE = file_body("image/jpeg", "image/png")
_CLOUD = file_body("application/x-pcd", "application/x-kitti-bin")


def add_routes(router: APIRouter, replica: Replica) -> None:
    store, checking = replica.store, asyncio.Lock()

    async def offer(label: FrameLabel, request: Request) -> FrameReply:
        rules = (await store.fleets.get(label.fleet)).spec.perception
        content = await request.body()
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        check = check_image if label.modality == "rgb" else check_cloud
        async with checking:  # One at a time, which leaves the other threads to the decisions.
            await asyncio.to_thread(check, content, media_type or None)
        return await store.frames.offer(label, content, rules)

    @router.post(DRONE + "/images", tags=["Sending a file"], openapi_extra=_IMAGE)
    @allow("gateway", "drone", max_body_bytes=MAX_FRAME_BYTES, frames=True)
    async def upload_image(
        fleet: FleetInPath, drone: DroneInPath, info: Annotated[ImageInfo, Query()], request: Request
    ) -> FrameReply:
        """Queue a JPEG or PNG for a worker, with the camera's pose. 429 if the queue is full."""
        return await offer(FrameLabel(fleet=fleet, drone=drone, info=info), request)

    @router.post(DRONE + "/clouds", tags=["Sending a file"], openapi_extra=_CLOUD)
    @allow("gateway", "drone", max_body_bytes=MAX_FRAME_BYTES, frames=True)
    async def upload_cloud(
        fleet: FleetInPath, drone: DroneInPath, info: Annotated[CloudInfo, Query()], request: Request
    ) -> FrameReply:
        """Queue a PCD or KITTI point cloud, with the LiDAR's pose. Its axes are forward, left and up."""
        return await offer(FrameLabel(fleet=fleet, drone=drone, info=info), request)

    @router.get(FLEET + "/frames", tags=["Traffic"])
    @allow(*READERS, "gateway")
    async def frames(fleet: FleetInPath) -> FrameStatus:
        """Count workers, waiting frames and finished frames by outcome, and say why any were set aside."""
        await store.fleets.get(fleet)
        return await store.frames.status(fleet)

    @router.get(FLEET + "/traffic", tags=["Traffic"], response_model=FleetTraffic, responses=OR_CSV)
    @allow(*READERS)
    async def traffic(
        fleet: FleetInPath, query: Annotated[TrafficFilter, Query()], request: Request
    ) -> object:
        """Return each site's vehicles present, its counted or estimated flow, and a forecast."""
        found = await traffic_now(store, replica.flows, fleet, query)
        return found if query.format == "json" else csv_response(found.table(), request)

    @router.get(
        FLEET + "/sites/{site:path}/traffic", tags=["Traffic"], response_model=TrafficPage, responses=OR_CSV
    )
    @allow(*READERS)
    async def site_traffic(
        fleet: FleetInPath, site: SiteInPath, period: Annotated[Period, Query()], request: Request
    ) -> object:
        """List the site's fused figures, newest first. With `since` or `until`, its flows too."""
        page = await traffic_history(store, replica.flows, fleet, site, period)
        table = model_table(TrafficFigure, page.figures)
        return json_or_csv(period, page, table, request, before_slot=page.next_before_slot)
