"""Keeping other users of the machine, and other web pages, out.

The token is the first part of every address. A cookie would also be sent to whoever listens on another port.
"""

from collections.abc import Iterable
from secrets import compare_digest
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

from flask import Flask
from werkzeug import Request, Response

# With any port, as an SSH tunnel may end at another.
LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "Open the whole address that `talktag review` printed. It changes each time that the command starts.\n"


def _is_the_page(request: Request, hub_prefix: str) -> bool:
    """JupyterHub's proxy passes on the hub's own host and origin, and says under which path it serves us.

    A page whose name was pointed at this machine could say so too, but its host would end in our port.
    """
    host, own_port = request.headers.get("Host", ""), request.environ["SERVER_PORT"]
    name, _, port = host.rpartition(":")
    if hub_prefix and request.headers.get("X-Forwarded-Context") == f"{hub_prefix}proxy/{own_port}":
        return port != own_port and request.origin in (None, f"https://{host}", f"http://{host}")
    return (name if port.isdigit() else host).lower() in LOOPBACK and request.origin in (None, f"http://{host}")


def guard(app: Flask, token: str, hub_prefix: str = "") -> None:
    inner = app.wsgi_app

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # From here on the path lacks the token, so no logged error holds it.
        given, request = shift_path_info(environ) or "", Request(environ)
        if compare_digest(given.encode(), token.encode()) and _is_the_page(request, hub_prefix):
            return inner(environ, start_response)
        return Response(REFUSAL, 403, HEADERS, "text/plain")(environ, start_response)

    app.wsgi_app = guarded  # type: ignore[method-assign]

    @app.after_request
    def _with_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
