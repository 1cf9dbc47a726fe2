"""A lossy radio link, as a wrapper on any HTTP transport."""

import asyncio
from dataclasses import dataclass

import httpx
import numpy as np

_UPLOAD_ROUTES = ("/uploads", "/images", "/clouds")


@dataclass
class LossTally:
    requests_sent: int = 0
    requests_lost: int = 0
    replies_lost: int = 0


class LossyLink(httpx.AsyncBaseTransport):
    """Drops each request, and each reply, with chance `loss`. The sender sees a timeout either way."""

    def __init__(
        self,
        inner: httpx.AsyncBaseTransport,
        loss: float,
        rng: np.random.Generator,
        tally: LossTally,
        *,
        real_time: bool,
    ) -> None:
        self._inner, self.loss, self._rng = inner, loss, rng
        # So that a seed's schedules do not depend on its tracks, or on how often it checks in.
        self._rng_by_route = dict(zip(("tracks", "check-ins"), rng.spawn(2), strict=True))
        self.uploads_through = 0
        """Uploads that the service took, whether or not the drone got the reply."""
        self._tally, self._real_time = tally, real_time

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        rng = self._rng_by_route.get(request.url.path.rpartition("/")[2], self._rng)
        request_lost, reply_lost = rng.random(2) < self.loss
        self._tally.requests_sent += 1
        if request_lost:
            self._tally.requests_lost += 1
        else:
            response = await self._inner.handle_async_request(request)
            self.uploads_through += response.is_success and request.url.path.endswith(_UPLOAD_ROUTES)
            if not reply_lost:
                return response
            await response.aread()  # To the end, so that the connection can be used again.
            self._tally.replies_lost += 1
        if self._real_time:
            await asyncio.sleep(request.extensions["timeout"]["read"])
        raise httpx.ReadTimeout("lost on the link", request=request)

    async def aclose(self) -> None:
        await self._inner.aclose()
