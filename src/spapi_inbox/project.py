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
from pathlib import Path
from tempfile import TemporaryDirectory

PACKAGE = Path(__file__).resolve().parent

# Holds app.py, infra/, functions/ and the lock files: the wheel's copy of them, or the checkout.
ROOT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]

_UNUSED_SECONDS = 14 * 24 * 3600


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
    os.execv(sys.executable, [sys.executable, str(ROOT / "app.py")])
