"""Query results as CSV."""

from typing import Any

from fastapi import Request, Response

from cgrdqn.protocol.tables import Table, csv_lines
from cgrdqn_service.queries.periods import Formatted

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


def csv_response(table: Table, request: Request, **next_page: str | int | None) -> Response:
    """Return the table as a CSV download. The next page's cursor goes in a `Link` header."""
    headers = {"Content-Disposition": f'attachment; filename="{request.scope["route"].name}.csv"'}
    if next_page and None not in next_page.values():
        headers["Link"] = f'<?{request.url.include_query_params(**next_page).query}>; rel="next"'
    return Response("".join(csv_lines(table)), headers=headers, media_type="text/csv")


def json_or_csv(
    query: Formatted, answer: object, table: Table, request: Request, **next_page: str | int | None
) -> object:
    """Return `answer`, or its `table` if the query asks for CSV."""
    return answer if query.format == "json" else csv_response(table, request, **next_page)
