"""ministack, the local stand-in for AWS, confined to loopback and to one folder."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import urllib3

from spapi_inbox.local.processes import running
from spapi_inbox.runtime.errors import Problem

HOST = "127.0.0.1"
REGION = "us-east-1"
START_SECONDS = 60


@contextmanager
def emulator(directory: Path) -> Iterator[dict[str, str]]:
    """Start an empty emulator and yield the AWS_* variables that point at it."""
    directory = directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    port = _free_port()
    aws = aws_variables(f"http://{HOST}:{port}")
    log = directory / "emulator.log"
    with _data_folder(directory) as data:
        confined = {
            "BIND_HOST": HOST,
            "MINISTACK_HOST": HOST,
            "GATEWAY_PORT": str(port),
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "LAMBDA_EXECUTOR": "local",
            # Given a Docker socket, ministack removes containers that it believes it started.
            "DOCKER_HOST": f"unix://{data}/no-docker",
            "TMPDIR": data,
            "STATE_DIR": f"{data}/state",
            "S3_DATA_DIR": f"{data}/s3",
            "LOG_LEVEL": "WARNING",
            "POWERTOOLS_LOG_LEVEL": "INFO",  # or the functions would inherit the level above
        }
        # ministack reads many plainly named variables (AUTH, USE_SSL), so it inherits almost none.
        inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        command = [sys.executable, "-m", "ministack"]
        with running(command, variables=inherited | aws | confined, log=log) as process:
            _wait_until_ready(process, aws["AWS_ENDPOINT_URL"], log)
            yield aws


def child_variables(local: Mapping[str, str]) -> dict[str, str]:
    """This process's variables, with the local ones in place of those that point at real AWS."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "CDK_"))
    }
    return kept | {"NO_PROXY": HOST, "no_proxy": HOST} | dict(local)


def aws_variables(url: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": "local",
        "AWS_SECRET_ACCESS_KEY": "local",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@contextmanager
def _data_folder(directory: Path) -> Iterator[str]:
    """Every function process unpacks its bundle here, and deleting files one by one is slow."""
    with TemporaryDirectory(prefix="emulator-", dir=directory, ignore_cleanup_errors=True) as data:
        try:
            yield data
        finally:
            with ThreadPoolExecutor(32) as pool:
                for folder, _, files in os.walk(data):
                    for name in files:
                        pool.submit(Path(folder, name).unlink)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    with urllib3.PoolManager(retries=False, timeout=5) as http:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(urllib3.exceptions.HTTPError):
                if http.request("GET", f"{url}/_ministack/health").status == 200:
                    return
            time.sleep(0.05)
    raise Problem(f"The AWS emulator did not start. Its output is in {log}.")
