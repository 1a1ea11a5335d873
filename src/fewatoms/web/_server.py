"""Running routes on this machine, with the guarantees that every local page gives."""

import ipaddress
import re
import socket
from collections.abc import Callable, Sequence

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewatoms.errors import InputError

# The browser then runs no script but the server's own files, and asks nothing of another host.
# Pictures come inside the answers, and a bar's length is a style attribute.
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_HOST = re.compile(
    r"((?P<name>localhost|[0-9.]+)|\[(?P<ipv6>[0-9a-f]*:[0-9a-f:]+)\])(:[0-9]{1,5})?"
)


class Server:
    """A socket that listens from the start, so that a taken port is reported before any work."""

    def __init__(self, host: str, port: int) -> None:
        """Port 0 takes any that is free."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._listener = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot listen on {host}, port {port} ({error}). Try another --port."
            ) from error
        address, port = self._listener.getsockname()[:2]
        self.is_private = ipaddress.ip_address(address).is_loopback
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def close(self) -> None:
        self._listener.close()

    def run(self, routes: Sequence[Route], notify: Callable[[str], None]) -> None:
        """Answers until it is interrupted."""
        config = uvicorn.Config(
            application(routes, self.is_private), log_level="warning", ws="none"
        )
        notify(f"Open {self.url} in a browser. Ctrl-C stops it.")
        uvicorn.Server(config).run([self._listener])


def application(routes: Sequence[Route], is_private: bool) -> ASGIApp:
    """The routes behind the guard. One refuses by raising ``HTTPException`` or ``InputError``."""
    routed = Starlette(
        routes=routes, exception_handlers={HTTPException: _refusal, InputError: _refusal}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer: ASGIApp = routed
        # Another site's page could otherwise reach this one under its own name.
        if scope["type"] == "http" and is_private and not _is_addressed_locally(scope):
            answer = _error(403, "This server answers to localhost only. See --host.")
        await answer(scope, receive, send_with_headers)

    return guarded


def _is_addressed_locally(scope: Scope) -> bool:
    """By the raw header: Starlette puts the server's own address in place of a malformed one."""
    hosts = Headers(scope=scope).getlist("host")
    found = _HOST.fullmatch(hosts[0].lower()) if len(hosts) == 1 else None
    if not found:
        return False
    name = found["name"] or found["ipv6"]
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _error(error.status_code, error.detail)
    return _error(400, str(error))


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
