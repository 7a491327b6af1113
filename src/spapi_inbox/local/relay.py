"""How a container reaches the emulator and the simulator, which listen on loopback only."""

import shutil
import socket
import socketserver
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

from spapi_inbox.runtime.errors import Problem

# An engine in a virtual machine, such as Docker Desktop, resolves this name to the host's loopback.
VM_HOST = "host.docker.internal"


def bridge_address() -> str:
    """The engine's own address on the network that SAM's containers join."""
    if not shutil.which("docker"):
        raise Problem(
            "Docker is not on the PATH, and SAM runs the function in a container. "
            "Install Docker, or add --dry-run to only write the files."
        )
    gateway = "{{(index .IPAM.Config 0).Gateway}}"
    command = ["docker", "network", "inspect", "bridge", "--format", gateway]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Problem(f"Docker is not answering. Start it. {' '.join(done.stderr.split())}")
    return done.stdout.strip()


@contextmanager
def reachable(urls: Iterable[str], bridge: str | None) -> Iterator[dict[str, str]]:
    """For each loopback URL, one that a container can use until the block ends.

    A bridge that is this machine's own has no route to loopback, so each port is relayed from it.
    """
    with ExitStack() as relays:
        found = {}
        for url in set(urls):
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme == "https" else 80)
            if bridge and _is_local_address(bridge):
                relay = _relaying(bridge, (str(parts.hostname), port))
                place = f"{bridge}:{relays.enter_context(relay)}"
            else:
                place = f"{VM_HOST}:{port}"
            found[url] = parts._replace(netloc=place).geturl()
        yield found


def _is_local_address(address: str) -> bool:
    with suppress(OSError), socket.create_server((address, 0)):
        return True
    return False


@contextmanager
def _relaying(address: str, destination: tuple[str, int]) -> Iterator[int]:
    """Yields the port at `address` whose connections go on to `destination`."""

    class Connection(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection(destination) as onward:
                threading.Thread(target=_copy, args=(self.request, onward), daemon=True).start()
                _copy(onward, self.request)

    class Relay(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = socket.SOMAXCONN

    with Relay((address, 0), Connection) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
