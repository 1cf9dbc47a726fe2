"""Counted traffic: bins, the turning diagram and the report."""

import asyncio
import gzip
import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from cgrdqn.protocol.counting.count_report import BinList, CountReport, DrawnReport, Form, ReportOutline
from cgrdqn_service.api.exports import OR_CSV
from cgrdqn_service.api.guard import allow
from cgrdqn_service.api.routes import FLEET, READERS, FleetInPath, SiteInPath, file_body
from cgrdqn_service.queries.count_options import (
    CountPeriod,
    CountsQuery,
    DiagramQuery,
    ReportQuery,
    ReportWithFileQuery,
    SitesQuery,
)
from cgrdqn_service.replica import Replica

MAX_FILE_BYTES = 10_000_000
_MAX_NOTES_LENGTH = 2_000
_GZIP_OVER_BYTES = 200_000
_TAKES_GZIP = re.compile(r"\bgzip\b(?! *; *q=0(\.0*)? *(,|$))", re.IGNORECASE)
_SVG = "image/svg+xml"
_FILES: dict[Form, tuple[str, str]] = {
    "json": ("application/json", "json"),
    "html": ("text/html", "html"),
    "xlsx": ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    "csv": ("text/csv", "csv"),
    "utdf": ("text/csv", "utdf.csv"),
    "sumo": ("application/xml", "xml"),
}
_ANY_FORM: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind, _ in _FILES.values()}}}
_INERT = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}


def add_routes(router: APIRouter, replica: Replica) -> None:
    counts = replica.counts

    async def report_response(
        fleet: str, query: ReportQuery, request: Request, file: bytes | None = None
    ) -> Response:
        scope, (content, notes) = await counts.report(fleet, query, file)
        # The name holds no site's, and a fleet's id is plain, so it needs no escaping.
        name = f"counts-{fleet}-{scope.since:%Y-%m-%d}{'-simulated' * scope.simulated}"
        # Bytes count against a token's rate, which would slow a report that is fetched site by site.
        is_gzipped = len(content) > _GZIP_OVER_BYTES and _TAKES_GZIP.search(
            request.headers.get("accept-encoding", "")
        )
        if is_gzipped:
            content = await asyncio.to_thread(gzip.compress, content, 3)
        response = _download(content, query.format, name)
        response.headers.update(
            {"Vary": "Accept-Encoding"} | ({"Content-Encoding": "gzip"} if is_gzipped else {})
        )
        if notes:
            response.headers["Report-Notes"] = quote(" ".join(notes), " ,:'")[:_MAX_NOTES_LENGTH]
        return response

    @router.get(FLEET + "/counts", tags=["Traffic"], response_model=BinList, responses=OR_CSV)
    @allow(*READERS)
    async def list_counts(fleet: FleetInPath, query: Annotated[CountsQuery, Query()]) -> Response:
        """List what was counted in each quarter-hour, by movement and class. Nothing is estimated."""
        return _download(await counts.bins(fleet, query), query.format, "counts")

    @router.get(
        FLEET + "/sites/{site:path}/diagram",
        tags=["Traffic"],
        response_class=Response,
        responses={200: {"content": {_SVG: {}}}},
    )
    @allow(*READERS)
    async def diagram(
        fleet: FleetInPath, site: SiteInPath, query: Annotated[DiagramQuery, Query()]
    ) -> Response:
        """Draw the site's turning diagram, as SVG."""
        return Response(await counts.diagram(fleet, site, query), headers=_INERT, media_type=_SVG)

    @router.get(FLEET + "/sites/{site:path}/report", tags=["Console"], response_model=DrawnReport)
    @allow(*READERS)
    async def site_report(
        fleet: FleetInPath, site: SiteInPath, period: Annotated[CountPeriod, Query()]
    ) -> Response:
        """Return one site's report with its turning diagrams."""
        return Response(await counts.drawn_report(fleet, site, period), media_type="application/json")

    @router.get(FLEET + "/report", tags=["Traffic"], response_model=CountReport, responses=_ANY_FORM)
    @allow(*READERS)
    async def count_report(
        fleet: FleetInPath, query: Annotated[ReportQuery, Query()], request: Request
    ) -> Response:
        """Write the count report. The header `Report-Notes` says what UTDF or SUMO's counts leave out."""
        return await report_response(fleet, query, request)

    @router.get(FLEET + "/report/outline", tags=["Traffic"])
    @allow(*READERS)
    async def report_outline(fleet: FleetInPath, query: Annotated[SitesQuery, Query()]) -> ReportOutline:
        """Return the sites and the period that a report would cover, to fetch a large one site by site."""
        return await counts.outline(fleet, query)

    @router.post(
        FLEET + "/report",
        tags=["Sending a file"],
        response_model=CountReport,
        responses=_ANY_FORM,
        openapi_extra=file_body("text/csv"),
    )
    @allow(*READERS, max_body_bytes=MAX_FILE_BYTES)
    async def count_report_with_file(
        fleet: FleetInPath, query: Annotated[ReportWithFileQuery, Query()], request: Request
    ) -> Response:
        """Write the report, compared with the count file in the body. For `sumo`, send the network."""
        return await report_response(fleet, query, request, await request.body())


def _download(content: bytes, form: Form, name: str) -> Response:
    media_type, suffix = _FILES[form]
    saved = {} if form == "json" else {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
    return Response(content, headers=_INERT | saved, media_type=media_type)
