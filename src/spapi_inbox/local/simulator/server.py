"""The simulator on a loopback port."""

import contextlib
import socket
import socketserver
import threading
import traceback
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

from spapi_inbox.local.simulator.gateway import Gateway


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, simulator: Gateway, port: int, hang: float) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.simulator = simulator
        self.hang = hang
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections: set[socket.socket] = set()

    def service_actions(self) -> None:
        try:
            self.simulator.tick()
        except Exception:  # A sink that fails must not stop the server.
            traceback.print_exc()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with contextlib.suppress(ConnectionError):  # Callers are killed on purpose.
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # Download links get this origin, and a container knows the server by another name.
        url, headers = f"http://{self.headers['Host']}{self.path}", dict(self.headers.items())
        try:
            response = self.server.simulator.handle(self.command, url, headers, body)
        except TimeoutError:
            self.close_connection = True
            self.connection.settimeout(self.server.hang)
            with contextlib.suppress(OSError):
                self.connection.recv(1)  # Returns as soon as the caller gives up.
            return
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815 - http.server's names.

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


@contextlib.contextmanager
def serve(simulator: Gateway, *, port: int = 0, hang: float = 60.0) -> Iterator[str]:
    """Serve on loopback, on a free port by default, and yield the URL.

    A call struck by a "timeout" fault hangs until its caller gives up, or `hang` seconds.
    """
    with _Server(simulator, port, hang) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield server.url
        finally:
            server.shutdown()
            thread.join()
            for connection in server.connections.copy():
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
