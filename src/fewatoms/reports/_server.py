"""The web page, and an endpoint for programs.

Gradio draws the page, but never sees an image. Its own upload route writes files to disk and
its inputs can name URLs, so only the routes that load the page are let through to it.
"""

import ipaddress
import json
import os
import re
import socket
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
import gradio
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from starlette.requests import ClientDisconnect

from fewatoms.data import UnreadableSamples, VectorFormat
from fewatoms.errors import InputError
from fewatoms.model import Explainer, Model, listed
from fewatoms.reports._html import render

_PAGE_ROUTES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|(assets|static)/[\w./@-]+|gradio_api/info)"
)
_UPLOAD_SECONDS = 120
_OWN_ROUTES = ("/predict", "/explain")
# The browser itself then refuses whatever a page might ask of another host.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def serve(
    model: Model,
    photos: Path | None,
    host: str,
    port: int,
    max_upload_mb: float,
    notify: Callable[[str], None],
) -> None:
    """Until it is interrupted. Port 0 takes any that is free."""
    if isinstance(model.format, VectorFormat):
        raise InputError(f"This model takes {model.format}, and only images can be served.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Try another --port."
        ) from error
    with listener:
        address, port = listener.getsockname()[:2]
        is_private = ipaddress.ip_address(address).is_loopback
        app = _app(model, Explainer(model, photos), int(max_upload_mb * 1e6), is_private)
        if not is_private:
            notify("Anyone who can reach this address can use the model, and see training images.")
        name = f"[{host}]" if family == socket.AF_INET6 else host
        notify(f"Open http://{name}:{port} in a browser. Ctrl-C stops it.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])


def _app(model: Model, explain: Explainer, max_bytes: int, is_private: bool) -> FastAPI:
    app = FastAPI(openapi_url=None)
    MultiPartParser.spool_max_size = max_bytes  # Or a form's file would pass through the disk.
    too_large = f"That file is over {max_bytes / 1e6:g} MB. Send a smaller one."
    # Waiting here, with its body unread, a request takes no memory.
    turns = anyio.Semaphore(max(os.cpu_count() or 1, 4))

    async def answer(request: Request, work: Callable[[bytes], Response]) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in request.headers:
            return _error(411, "Send the image as the request's body, with its Content-Length.")
        if int(length) > max_bytes:
            return _error(413, too_large)
        try:
            async with turns:
                with anyio.fail_after(_UPLOAD_SECONDS):
                    content = await _upload(request)
                return await anyio.to_thread.run_sync(work, content)
        except (TimeoutError, ClientDisconnect):
            return _error(408, "The upload did not finish.")
        except HTTPException as error:
            return _error(400, error.detail)
        except UnreadableSamples as error:
            return _error(400, f"Cannot read the image: {error.failures[0]}.")
        except InputError as error:
            return _error(400, str(error))

    def as_json(content: bytes) -> Response:
        result = replace(model.predict([content], progress=False)[0], input="upload")
        return Response(json.dumps(result.to_dict()), media_type="application/json")

    def as_html(content: bytes) -> Response:
        page = render("answer.html", explanation=explain(content), calibrated=model.is_calibrated())
        return HTMLResponse(page)

    @app.post("/predict")
    async def predict(request: Request) -> Response:
        return await answer(request, as_json)

    @app.post("/explain")
    async def explained(request: Request) -> Response:
        return await answer(request, as_html)

    @app.middleware("http")
    async def guard(
        request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        # Another site's page could otherwise reach this one under its own name.
        if is_private and not _is_local_name(request.url.hostname or ""):
            return _error(403, "This server answers to localhost only. See --host.")
        path = request.scope["path"]
        is_page = (
            request.method in ("GET", "HEAD") and _PAGE_ROUTES.fullmatch(path) and ".." not in path
        )
        if not (is_page or (request.method == "POST" and path in _OWN_ROUTES)):
            return _error(
                404, "There is only the page, and POST /predict with an image as its body."
            )
        response = await proceed(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    about = f"It knows {len(model.classes)} classes: {listed(model.classes)}."
    return _with_page(app, {"about": about, "maxBytes": max_bytes, "tooLarge": too_large})


def _with_page(app: FastAPI, settings: dict[str, Any]) -> FastAPI:
    script = f"const settings = {json.dumps(settings)};\n{render('picker.js')}"
    with gradio.Blocks(title="fewatoms", analytics_enabled=False, fill_width=True) as page:
        gradio.HTML(render("picker.html"), js_on_load=script, apply_default_css=False)
    mounted: FastAPI = gradio.mount_gradio_app(
        app, page, "/",
        theme=gradio.themes.Base(font="system-ui", font_mono="monospace"),
        head=f"<style>{render('style.css')}{render('picker.css')}</style>",
        footer_links=[], run_history=False, ssr_mode=False, pwa=False, mcp_server=False,
        enable_monitoring=False,
    )  # fmt: skip
    return mounted


async def _upload(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.body()
    async with request.form(max_files=1) as form:
        files = [value for value in form.values() if isinstance(value, UploadFile)]
        return await files[0].read() if files else b""


def _is_local_name(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
