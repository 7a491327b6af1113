"""Who may use the console: whoever has its address, from its own pages, on this machine.

- Every path begins with a secret made for this run, so other users of the machine and other sites
  can neither read a page nor forge a button's request. It is not in a cookie, which a browser would
  send to every port of 127.0.0.1, whoever listens there.
- The Host header must name loopback, which defeats DNS rebinding.
- A request from another origin is refused even if it has the secret.
"""

import hmac
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port: it may be forwarded
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would send no origin
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
REFUSAL = "Open the whole address that `spapi-inbox console` printed. It is new for each run.\n"


class Guard:
    def __init__(self, app: WSGIApplication, secret: str) -> None:
        self._app = app
        self._secret = secret

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        secret, _, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        if self._admits(environ, secret):
            inner = environ | {"SCRIPT_NAME": f"/{secret}", "PATH_INFO": f"/{path}"}
            response = Response.from_app(self._app, inner)
        else:
            response = Response(REFUSAL, 403)
        response.headers.update(HEADERS)
        return response(environ, start_response)

    def _admits(self, environ: WSGIEnvironment, secret: str) -> bool:
        host = environ.get("HTTP_HOST", "")
        return (
            LOOPBACK_HOST.fullmatch(host) is not None
            and environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
            and hmac.compare_digest(secret.encode(), self._secret.encode())
        )
