"""Pages made of this package's templates and the reports'."""

from functools import cache
from pathlib import PurePosixPath
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fewatoms.reports import templates

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def fixed_route(path: str, template: str, **values: Any) -> Route:
    """A page, script or stylesheet that is rendered once. No request names a file on disk."""
    text, media_type = render(template, **values), _MEDIA_TYPES[PurePosixPath(template).suffix]

    async def send(_: Request) -> Response:
        return Response(text, media_type=media_type)

    return Route(path, send)


@cache
def _templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in ("fewatoms.web", "fewatoms.reports")]
    return templates().overlay(loader=jinja2.ChoiceLoader(loaders))
