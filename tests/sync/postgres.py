"""A PostgreSQL server of our own, on a free loopback port."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

USER, PASSWORD = "erp", "s3cret-pw"
MISSING = "PostgreSQL is not installed: no initdb on the PATH or in /usr/lib/postgresql"


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    debians = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    found = shutil.which("initdb") or debians
    return Path(found).resolve().parent if found else None


@contextmanager
def postgres():
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop", "--mode=immediate")


class Postgres:
    def __init__(self, folder):
        self._folder, self._data, self._numbers = folder, folder / "data", count()
        self._owner = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._owner:
            shutil.chown(folder, self._owner)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        self._run(
            *("initdb", self._data, "--no-sync", "--locale=C", "--encoding=UTF8"),
            *(f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"),
        )
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\n"
            )

    @property
    def pid(self):
        return int((self._data / "postmaster.pid").read_text().split()[0])

    def control(self, *arguments):
        self._run("pg_ctl", f"--pgdata={self._data}", "--log=log", "--wait", *arguments)

    def url(self, database, password=PASSWORD):
        user = f"{USER}:{password}" if password else USER
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_schema(self):
        """Returns its URL. It is much quicker to make than a database."""
        return self.url("postgres") + "?options=-csearch_path%3D" + self._create("SCHEMA")

    def new_database(self, encoding):
        return self.url(self._create("DATABASE", f"TEMPLATE template0 ENCODING '{encoding}'"))

    def _create(self, what, options=""):
        name = f"shop{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE {what} {name} {options}")
        return name

    def _run(self, program, *arguments):
        as_owner = ["runuser", "-u", self._owner, "--"] if self._owner else []
        command = [*as_owner, programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
