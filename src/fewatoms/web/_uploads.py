"""Receiving uploaded files, in memory alone."""

import os
from collections.abc import Callable

import anyio
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

_UPLOAD_SECONDS = 120


class Uploads:
    """Makes routes that take a file."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.too_large = f"That file is over {max_bytes / 1e6:g} MB. Send a smaller one."
        MultiPartParser.spool_max_size = max_bytes  # Or a form's file would pass through the disk.
        self._turns = anyio.Semaphore(max(os.cpu_count() or 1, 4))

    def route(self, path: str, work: Callable[[bytes], Response]) -> Route:
        """``work`` runs on a thread, with the request's body or its form's one file."""

        async def answer(request: Request) -> Response:
            length = request.headers.get("content-length", "")
            if not length.isdecimal() or "transfer-encoding" in request.headers:
                raise HTTPException(
                    411, "Send the image as the request's body, with its Content-Length."
                )
            if int(length) > self.max_bytes:
                raise HTTPException(413, self.too_large)
            try:
                async with self._turns:
                    with anyio.fail_after(_UPLOAD_SECONDS):
                        content = await _file_in(request)
                    return await anyio.to_thread.run_sync(work, content)
            except (TimeoutError, ClientDisconnect) as error:
                raise HTTPException(408, "The upload did not finish.") from error

        return Route(path, answer, methods=["POST"])


async def _file_in(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.body()
    async with request.form(max_files=1) as form:
        files = [value for value in form.values() if isinstance(value, UploadFile)]
        return await files[0].read() if files else b""
