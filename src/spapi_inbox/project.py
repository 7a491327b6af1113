"""Where the CDK app's files are, and where things built from them are cached.

`python -m spapi_inbox.project` runs `app.py`, so an installed copy can be given to `cdk --app`.
"""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from spapi_inbox.runtime.errors import Problem

PACKAGE = Path(__file__).resolve().parent

# Holds app.py, infra/, functions/ and the lock files: the wheel's copy of them, or the checkout.
ROOT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]

_EXTRAS = {"cdk": ("aws_cdk", "uv"), "local": ("aws_cdk", "uv", "ministack")}
_UNUSED_SECONDS = 14 * 24 * 3600


def require_extra(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _EXTRAS[extra])):
        raise Problem(
            f"{purpose} needs the `{extra}` extra. In a clone of spapi-inbox, run "
            f"`pip install '.[{extra}]'` or `make install`."
        )


def require_node() -> None:
    if not shutil.which("node"):
        raise Problem("Node.js is not on the PATH, and CDK needs it. Get it at https://nodejs.org")


def cached(kind: str, inputs: Iterable[bytes], build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, once for these inputs. It appears whole or not at all."""
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in inputs))
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spapi-inbox" / kind
    folder = home / digest.hexdigest()[:32]
    if not folder.is_dir():
        home.mkdir(parents=True, exist_ok=True)
        _drop_unused(home)
        with TemporaryDirectory(dir=home) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            build(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process built it first.
                    raise
    os.utime(folder)
    return folder


def _drop_unused(home: Path) -> None:
    for folder in home.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)


if __name__ == "__main__":
    try:
        require_extra("cdk", "The CDK app")
        require_node()
    except Problem as problem:
        sys.exit(str(problem))
    os.execv(sys.executable, [sys.executable, str(ROOT / "app.py")])
