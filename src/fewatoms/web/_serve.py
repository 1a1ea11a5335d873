"""The routes of ``serve``: a page that classifies an image, and an endpoint for programs."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from fewatoms._text import listed
from fewatoms.errors import InputError
from fewatoms.model import Explainer, Model
from fewatoms.web._pages import fixed_route, render
from fewatoms.web._server import Server
from fewatoms.web._uploads import Uploads


def serve(
    model: Model,
    photos: Path | None,
    host: str,
    port: int,
    max_upload_mb: float,
    notify: Callable[[str], None],
) -> None:
    """Answers until it is interrupted. Port 0 takes any that is free."""
    if not model.format.takes_images:
        raise InputError(f"This model takes {model.format}, and only images can be served.")
    with closing(Server(host, port)) as server:
        routes = _routes(model, Explainer(model, photos), Uploads(int(max_upload_mb * 1e6)))
        if not server.is_private:
            notify("Anyone who can reach this address can use the model, and see training images.")
        server.run(routes, notify)


def _routes(model: Model, explain: Explainer, uploads: Uploads) -> list[Route]:
    def as_json(content: bytes) -> Response:
        result = replace(model.predict([content], progress=False)[0], input="upload")
        if result.error:
            raise InputError(f"Cannot read the image: {result.error}.")
        return Response(json.dumps(result.to_dict()), media_type="application/json")

    def as_html(content: bytes) -> Response:
        page = render("answer.html", explanation=explain(content), calibrated=model.is_calibrated())
        return HTMLResponse(page)

    about = f"It knows {len(model.classes)} classes: {listed(model.classes)}."
    return [
        fixed_route("/", "picker.html", about=about, uploads=uploads),
        *(fixed_route(f"/{name}", name) for name in ("style.css", "picker.css", "picker.js")),
        uploads.route("/predict", as_json),
        uploads.route("/explain", as_html),
    ]
