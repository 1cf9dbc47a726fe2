"""The routes that drones and gateways call."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from cgrdqn.errors import InputError
from cgrdqn.protocol import reports
from cgrdqn.protocol.counting.tracks import TrackReply, TrackUpload
from cgrdqn.protocol.fleets import Clock, Step
from cgrdqn.protocol.uploads import Upload, UploadReply
from cgrdqn_service.api import examples
from cgrdqn_service.api.bodies import describe_body
from cgrdqn_service.api.examples import example
from cgrdqn_service.api.guard import Caller, allow
from cgrdqn_service.api.routes import DRONE, FLEET, DroneInPath, FleetInPath
from cgrdqn_service.replica import Replica
from cgrdqn_service.store.connection import FLEET_IS_FULL

_BATCH = TypeAdapter(reports.ReportBatch)
_NOT_A_BRIDGE = (
    f"only a gateway may send {', '.join(reports.BRIDGE_FIELDS)}. Leave them out, or use a gateway's token"
)


def add_routes(router: APIRouter, replica: Replica) -> None:
    exchange = replica.exchange

    @router.post(DRONE + "/reports", tags=["Slot protocol"], response_model=reports.ReportReply)
    @allow("gateway", "drone", max_body_bytes=16_000, direct=True)
    async def report(
        fleet: FleetInPath,
        drone: DroneInPath,
        body: Annotated[reports.Report, example(examples.REPORT)],
        caller: Caller,
    ) -> object:
        """Report a drone's state and get its leases. Safe to repeat. Its first report joins the fleet."""
        by_own_token = caller.role == "drone"
        if by_own_token and body.has_bridge_fields:
            await replica.store.drones.flag(fleet, [(drone, "bridge_fields")])
            raise HTTPException(403, _NOT_A_BRIDGE)
        return await exchange.report(fleet, drone, body, by_own_token=by_own_token)

    @router.post(DRONE + "/uploads", tags=["Slot protocol"])
    @allow("gateway", "drone", max_body_bytes=500_000, direct=True)
    async def upload(
        fleet: FleetInPath, drone: DroneInPath, body: Annotated[Upload, example(examples.UPLOAD)]
    ) -> UploadReply:
        """Upload a drone's detections. Safe to repeat."""
        return await exchange.upload(fleet, drone, body)

    @router.post(DRONE + "/tracks", tags=["Slot protocol"])
    @allow("gateway", "drone", tracks=True, direct=True)
    async def upload_tracks(
        fleet: FleetInPath, drone: DroneInPath, body: Annotated[TrackUpload, example(examples.TRACKS)]
    ) -> TrackReply:
        """Upload the vehicles that a drone followed, for counting. Answered once stored. Safe to repeat."""
        return await replica.tracks.take(fleet, drone, body)

    @router.post(FLEET + "/reports", tags=["Slot protocol"], response_model=reports.BatchReply)
    @allow("gateway", max_body_bytes=1_000_000, direct=True, parser=_parse_batch)
    async def relay(
        fleet: FleetInPath, body: Annotated[reports.ReportBatch, example(examples.BATCH)]
    ) -> object:
        """Relay many drones' reports from a ground station. Each is accepted or refused separately."""
        refused = body.refused if isinstance(body, _PartlyValidBatch) else {}
        places = [index for index in range(len(body.reports) + len(refused)) if index not in refused]
        replies = await exchange.relay(fleet, body.reports)
        refused |= {index: FLEET_IS_FULL for index, reply in zip(places, replies, strict=True) if not reply}
        return {
            "replies": [reply for reply in replies if reply],
            "refused": [{"index": index, "detail": refused[index]} for index in sorted(refused)],
        }

    @router.post(DRONE + "/boots", tags=["Slot protocol"])
    @allow("gateway", "drone")
    async def boot(fleet: FleetInPath, drone: DroneInPath) -> reports.Boot:
        """Return a boot number for a drone that has just started and keeps no counter of its own."""
        return reports.Boot(boot=await replica.store.drones.next_boot(fleet, drone))

    @router.post(FLEET + "/step", tags=["Slot protocol"])
    @allow("gateway")
    async def step(fleet: FleetInPath, step: Annotated[Step | None, example(examples.STEP)] = None) -> Clock:
        """Move a stepped fleet into its next slot, and decide the one after."""
        return await replica.fleets.step(fleet, step.slot if step else None)


class _PartlyValidBatch(reports.ReportBatch):
    refused: dict[int, str]
    """What is wrong with each invalid report, by its index in the batch as sent."""


def _listed_reports(content: bytes) -> list[object] | None:
    """Return the unvalidated reports, or None if the body is anything but a list of them."""
    with suppress(ValueError):
        match from_json(content):
            case {"reports": list(sent), **others} if not others:
                return sent
    return None


def _parse_batch(content: bytes) -> reports.ReportBatch:
    """Parse a batch, setting invalid reports aside. Any other error refuses the whole batch."""
    try:
        return _BATCH.validate_json(content)
    except ValidationError as error:
        if (sent := _listed_reports(content)) is None:
            raise InputError(describe_body(error)) from None
    if len(sent) > reports.MAX_BATCH:
        raise InputError(f"reports: a batch holds at most {reports.MAX_BATCH:,}")
    good, refused = [], {}
    for place, report in enumerate(sent):
        try:
            good.append(reports.RelayedReport.model_validate(report))
        except ValidationError as error:
            refused[place] = describe_body(error).removeprefix("body: ")
    return _PartlyValidBatch(reports=tuple(good), refused=refused)
