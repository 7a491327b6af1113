"""Building the console and serving it."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask
from jinja2 import StrictUndefined
from werkzeug.serving import WSGIRequestHandler, make_server

from spapi_inbox.admin.python_api import Inbox
from spapi_inbox.console import buttons, pages, wording
from spapi_inbox.console.guard import Guard
from spapi_inbox.runtime.errors import Problem
from spapi_inbox.wiring.services import Services

LOOPBACK = "127.0.0.1"


class _Handler(WSGIRequestHandler):
    timeout = 30  # seconds for which a silent connection keeps its thread

    def log(self, type: str, message: str, *args: object) -> None:
        """Log no requests: every path holds the secret."""


def create_app(services: Services, secret: str) -> Flask:
    """The console, which answers only under `/<secret>/`."""
    app = Flask(__package__)
    app.config["INBOX"] = Inbox(services)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= wording.filters(services.clock)
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(buttons.blueprint)
    app.wsgi_app = Guard(app.wsgi_app, secret)  # type: ignore[method-assign]
    return app


@contextmanager
def serving(services: Services, port: int = 0) -> Iterator[str]:
    """Serve from a thread, and give the address, which holds the secret. Port 0 is any free one."""
    secret = secrets.token_urlsafe(24)
    app = create_app(services, secret)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Problem(f"Can't listen on port {port}: {cause}. Choose another --port.") from None
    with listener:
        server = make_server(
            LOOPBACK, port, app, threaded=True, request_handler=_Handler, fd=listener.fileno()
        )
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
        finally:
            server.shutdown()
            thread.join()
