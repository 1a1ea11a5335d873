"""The guarantees that any routes get."""

import anyio
import pytest
from starlette.responses import Response
from starlette.routing import Route

from fewatoms.web._server import application


def status_for(*hosts, is_private=True):
    """The application is called directly, since a client would mend these headers."""
    scope = {"type": "http", "method": "GET", "path": "/", "server": ("127.0.0.1", 7860)}
    scope["headers"] = [(b"host", host.encode("latin-1")) for host in hosts]
    sent = []

    async def send(message):
        sent.append(message)

    anyio.run(application([Route("/", Response())], is_private), scope, None, send)
    return sent[0]["status"]


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost:80", "127.0.0.1:7860", "127.0.0.2", "[::1]", "[::1]:7860"]
)
def test_a_local_name_is_answered(host):
    assert status_for(host) == 200


@pytest.mark.parametrize(
    "host",
    [
        *[
            "",
            "a.example",
            "a_b.example:7860",
            "a$b.example",
            "a.example:x",
            "é.example",
            "[",
            "::1",
        ],
        *["localhost.example", "127.0.0.1.example", "a.example@localhost", "localhost@a.example"],
        *["localhost/a", "localhost#a", "localhost, a.example", "localhost:80:80", "localhost\n"],
        *["[127.0.0.1]", "[::1%a.example]", "[::2]", "192.0.2.1", "127.1"],
    ],
)
def test_any_other_name_is_refused_on_loopback_only(host):
    assert status_for(host) == 403
    assert status_for(host, is_private=False) == 200


@pytest.mark.parametrize("hosts", [(), ("localhost", "a.example"), ("localhost", "localhost")])
def test_there_must_be_exactly_one_name(hosts):
    assert status_for(*hosts) == 403
