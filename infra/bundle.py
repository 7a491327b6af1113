"""The zips that the functions run, built without Docker from the lock file's wheels."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from uv import find_uv_bin

from spapi_inbox.project import PACKAGE, ROOT, cached
from spapi_inbox.runtime.errors import Problem

PYTHON = "3.13"

# botocore describes some 400 services. The roles allow calls to these and no others.
SERVICES = ("dynamodb", "events", "s3", "secretsmanager", "sqs", "stepfunctions")

_ZIP = "bundle.zip"


class Target(StrEnum):
    """Where the bundle will run. pydantic-core is compiled, so a bundle fits one of them only."""

    ARM64 = "arm64"  # AWS
    X86_64 = "x86_64"  # Lambda's container image on an Intel or AMD machine
    HOST = "host"  # the emulator, which runs functions with this very interpreter


_PLATFORMS = {Target.ARM64: "aarch64-manylinux_2_34", Target.X86_64: "x86_64-manylinux_2_34"}


@dataclass(frozen=True)
class Contents:
    handlers: tuple[str, ...]  # modules of functions/
    top_layer: str  # of the package. The import rule says what comes with it.


PIPELINE = Contents(("ingest", "publish", "reconcile", "schedule"), "wiring")
API = Contents(("api_manage", "api_read"), "web")


@dataclass(frozen=True)
class Bundle:
    path: Path
    has_bytecode: bool


def build_bundle(target: Target, contents: Contents = PIPELINE) -> Bundle:
    """Build the bundle, or find it in the cache. The same sources give the same bytes."""
    compiler = _compiler(target)
    libraries = _libraries(target, compiler)
    sources = _sources(contents)

    def build(folder: Path) -> None:
        shutil.copy(libraries / _ZIP, folder)
        with TemporaryDirectory() as tree:
            for name, content in sources.items():
                file = Path(tree, name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            _pack(Path(tree), folder / _ZIP, compiler)

    inputs = [libraries.name.encode(), *map(str.encode, sources), *sources.values()]
    return Bundle(cached("bundles", inputs, build) / _ZIP, has_bytecode=compiler is not None)


def _sources(contents: Contents) -> dict[str, bytes]:
    handlers = [Path("functions", f"{name}.py") for name in ("__init__", *contents.handlers)]
    files = {name: ROOT / name for name in handlers}
    included = {"__init__", contents.top_layer, *_layers_below(contents.top_layer)}
    for file in PACKAGE.rglob("*.py"):
        if file.relative_to(PACKAGE).parts[0].removesuffix(".py") in included:
            files[file.relative_to(PACKAGE.parent)] = file
    return {name.as_posix(): files[name].read_bytes() for name in sorted(files)}


def _layers_below(top: str) -> list[str]:
    """All that a layer may import, by the import rule in pyproject.toml."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    contracts = project["tool"]["importlinter"]["contracts"]
    [layers] = [each["layers"] for each in contracts if each.get("id") == "layers"]
    levels = [layer.split(" | ") for layer in layers]
    [position] = [number for number, names in enumerate(levels) if top in names]
    return [name for names in levels[position + 1 :] for name in names]


def _libraries(target: Target, compiler: str | None) -> Path:
    requirements = _uv(
        "export", "--project", str(ROOT), "--frozen", "--only-group", "lambda", "--no-header"
    )
    options = ["--require-hashes", "--no-deps", "--only-binary", ":all:"]
    if target is not Target.HOST:
        options += ["--python-platform", _PLATFORMS[target], "--python-version", PYTHON]

    def build(folder: Path) -> None:
        with TemporaryDirectory() as tree:
            _uv("pip", "install", "--target", tree, *options, "-r", "-", stdin=requirements)
            _prune(Path(tree))
            _pack(Path(tree), folder / _ZIP, compiler)

    inputs = [requirements, target, sys.version, str(compiler), Path(__file__).read_text("utf-8")]
    return cached("libraries", map(str.encode, inputs), build)


def _prune(tree: Path) -> None:
    for models in (tree / "botocore" / "data", tree / "boto3" / "data"):
        for service in models.iterdir():
            if service.is_dir() and service.name not in SERVICES:
                shutil.rmtree(service)
    _prune_endpoints(tree / "botocore" / "data" / "endpoints.json")
    # Scripts name the interpreter that installed them, and RECORD holds their hashes.
    shutil.rmtree(tree / "bin", ignore_errors=True)
    for record in tree.glob("*.dist-info/RECORD"):
        record.unlink()


def _prune_endpoints(file: Path) -> None:
    """Every cold start parses this list of all services' hosts, which is over a megabyte."""
    endpoints = json.loads(file.read_bytes())
    used = {*SERVICES, "states"}  # as Step Functions is called here
    for partition in endpoints["partitions"]:
        partition["services"] = {k: v for k, v in partition["services"].items() if k in used}
    file.unlink()  # uv installs hard links, so writing in place would change its cache
    file.write_text(json.dumps(endpoints))


def _pack(tree: Path, archive: Path, compiler: str | None) -> None:
    if compiler:
        # Lambda cannot write bytecode, and a zip's dates would void the usual, dated kind.
        options = ["-q", "--invalidation-mode", "unchecked-hash", "-s", str(tree)]
        _run("Compiling the functions", [compiler, "-I", "-m", "compileall", *options, str(tree)])
    with ZipFile(archive, "a") as zipped:
        for file in sorted(tree.rglob("*")):
            if file.is_file():
                entry = ZipInfo(file.relative_to(tree).as_posix())
                entry.external_attr = 0o100644 << 16
                zipped.writestr(entry, file.read_bytes(), ZIP_DEFLATED)


def _compiler(target: Target) -> str | None:
    """An installed interpreter whose bytecode the target can load. None is ever downloaded."""
    if target is Target.HOST or sys.version.startswith(f"{PYTHON}."):
        return sys.executable
    # Unlike `uv python find`, `list` steps over an interpreter that does not start.
    listing = ["python", "list", f"cpython@{PYTHON}", "--only-installed", "--output-format=json"]
    found = json.loads(_run("Looking for Python", [find_uv_bin(), *listing]))
    return str(found[0]["path"]) if found else None


def _uv(*arguments: str, stdin: str = "") -> str:
    command = [find_uv_bin(), *arguments, "--python", sys.executable, "--color", "never"]
    return _run("Fetching the functions' libraries", command, stdin)


def _run(step: str, command: list[str], stdin: str = "") -> str:
    # pyenv's shim for a version runs only while that version is selected.
    variables = os.environ | {"PYENV_VERSION": PYTHON}
    done = subprocess.run(command, input=stdin, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise Problem(f"{step} failed: {' '.join((done.stderr or done.stdout).split())}")
    return done.stdout
