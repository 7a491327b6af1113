"""The local Amazon's controls over loopback HTTP: `POST /<control>` with a JSON object."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from flask import Flask, abort, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from spapi_inbox.local.controls import CONTROLS
from spapi_inbox.local.emulator import HOST
from spapi_inbox.local.simulator import Simulator
from spapi_inbox.local.simulator.wire import Json
from spapi_inbox.runtime.errors import NotFound, Problem
from spapi_inbox.runtime.loopback import is_loopback

URL_VARIABLE: Final = "SPAPI_INBOX_LOCAL_AMAZON_URL"
MAX_BODY_BYTES: Final = 1_000_000

# Sec-Fetch-Mode is not among these, because Node's fetch sends it too.
_BROWSER_HEADERS: Final = ("Origin", "Sec-Fetch-Site", "Sec-Fetch-Dest", "Sec-Fetch-User")


class _Handler(WSGIRequestHandler):
    timeout = 30  # seconds for which a silent connection keeps its thread

    def log(self, type: str, message: str, *args: object) -> None:
        """Log no requests."""


@contextmanager
def serve_controls(amazon: Simulator) -> Iterator[str]:
    """Serve from a thread on a free loopback port, and yield the URL."""
    server = make_server(HOST, 0, create_app(amazon), threaded=True, request_handler=_Handler)
    thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{server.port}"
    finally:
        server.shutdown()
        thread.join()


def create_app(amazon: Simulator) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES + 1  # the extra byte shows an overrun
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(_refuse_web_pages)
    app.register_error_handler(HTTPException, _error)

    @app.get("/")
    def schemas() -> Json:
        return {name: control.model_json_schema() for name, control in CONTROLS.items()}

    @app.post("/<name>")
    def run(name: str) -> Json:
        if name not in CONTROLS:
            abort(404, f"There is no such control. Use one of {', '.join(CONTROLS)}.")
        try:
            return CONTROLS[name].model_validate_json(_body()).run(amazon)
        except ValidationError as error:
            abort(400, _mistakes(error))
        except Problem as problem:
            abort(404 if isinstance(problem, NotFound) else 400, str(problem))

    return app


def _refuse_web_pages() -> None:
    """Any page in the user's browser can call loopback. The Host check stops DNS rebinding."""
    if not is_loopback(f"http://{request.headers.get('Host', '')}"):
        abort(403, "The Host header must name this machine, such as 127.0.0.1.")
    if any(name in request.headers for name in _BROWSER_HEADERS):
        abort(403, "The local Amazon takes no requests from a browser.")


def _body() -> bytes:
    # A page can send this type only after a preflight request, which is refused.
    if request.mimetype != "application/json":
        abort(415, "Send a JSON object, with Content-Type: application/json.")
    if (request.content_length or 0) > MAX_BODY_BYTES or len(request.data) > MAX_BODY_BYTES:
        abort(413, f"The body is over {MAX_BODY_BYTES:,} bytes.")
    return request.data or b"{}"


def _mistakes(error: ValidationError) -> str:
    return " ".join(
        f"{'.'.join(map(str, each['loc']))[:100] or 'body'}: {each['msg']}."
        for each in error.errors()[:5]
    )


def _error(error: HTTPException) -> tuple[Json, int]:
    code = error.name.lower().replace(" ", "_")
    return {"code": code, "message": error.description}, error.code or 500
