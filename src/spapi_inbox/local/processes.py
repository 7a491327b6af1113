"""Child processes that cannot outlive the code that started them."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# Runs the command beside a watcher that kills the whole group when standard input closes. The
# kernel closes it however this process ends, so even SIGKILL leaves nothing behind.
_KILL_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'


@contextmanager
def running(
    command: Sequence[str | Path], *, variables: Mapping[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command in the log's folder. On exit, end it and everything that it started."""
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _KILL_WITH_PARENT, "sh", *command],
            cwd=log.parent,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
