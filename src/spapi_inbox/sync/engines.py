"""Connecting to a database. What differs between PostgreSQL and SQLite is here.

A URL may hold a password, so no message repeats one.
"""

import os
import re
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, StaticPool, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, OperationalError

from spapi_inbox.runtime.errors import BadInput, Problem, Unavailable

_FORMS = "Use sqlite:///FILE or postgresql://USER@HOST:PORT/DATABASE."
_LOCK_ID = int.from_bytes(b"spapi")  # of PostgreSQL's advisory lock
# With these, a server that vanishes is noticed within a minute. The URL can override them.
_LIBPQ_DEFAULTS = {
    "fallback_application_name": "spapi-inbox sync",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# Documents are compressed as they are stored. Where the server has lz4, it is much the quicker.
_PREFER_LZ4 = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND source = 'default' AND 'lz4' = ANY(enumvals)"
)
# SQLSTATEs that pass: connection, rollback, resources, lock timeout, shutdown, and a server that
# a failover has made read-only.
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "25006")


def engine_for(url: str) -> Engine:
    """Checks the URL, and does not connect yet. Each transaction excludes every other `sync`."""
    scheme, _, rest = url.partition("://")
    dialect = scheme.partition("+")[0]
    if dialect == "sqlite" and rest.startswith("/") and rest not in ("/", "/:memory:"):
        return _sqlite(Path(rest[1:]))
    if dialect in ("postgresql", "postgres") and "://" in url:
        return _postgresql(rest)
    raise BadInput(f"That is not a database URL that sync knows. {_FORMS}")


def insert_into(table: Table, connection: Connection) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can have an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def problem_of(error: DBAPIError) -> Problem:
    """The driver's own words. SQLAlchemy's would add the statement and its rows."""
    cause: Any = error.orig
    reason = str(cause).strip().partition("\n")[0].rstrip(".")
    if isinstance(cause, sqlite3.Error):
        name = getattr(cause, "sqlite_errorname", "")
        passing = name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL"))
    else:
        lost = cause.sqlstate is None and isinstance(error, OperationalError)
        passing = lost or (cause.sqlstate or "").startswith(_PASSING_STATES)
    if passing or error.connection_invalidated:
        return Unavailable(f"The database can't be used: {reason}.")
    if "foreign key" in reason.lower():
        return Problem(
            f"A foreign key of yours keeps a row that has to go: {reason}. "
            "Give it ON DELETE CASCADE or SET NULL, or delete your rows."
        )
    return Problem(f"The database refused: {reason}.")


def _sqlite(path: Path) -> Engine:
    if "?" in path.name:
        raise BadInput(f"A SQLite URL takes no options. {_FORMS}")
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)
    if not path.parent.is_dir():
        raise BadInput(f"There is no folder {path.parent}. An absolute path follows sqlite:////.")

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=10, isolation_level=None)
        connection.execute("PRAGMA foreign_keys = ON")
        # In WAL mode readers don't block us. An existing file keeps the mode that its owner chose.
        if connection.execute("PRAGMA page_count").fetchone() == (0,):
            connection.execute("PRAGMA journal_mode = WAL")
        return connection

    engine = create_engine("sqlite://", creator=connect, poolclass=StaticPool)
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    return engine


def _postgresql(address: str) -> Engine:
    import psycopg  # slow to import, and SQLite does not need it

    options = _LIBPQ_DEFAULTS | {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10")}
    options |= _libpq_options(address) | {"client_encoding": "UTF8"}

    def connect() -> psycopg.Connection[Any]:
        connection = psycopg.connect(psycopg.conninfo.make_conninfo(**options))
        encoding = connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise Problem(f"The database is in {encoding}, which can't hold all text. Use UTF8.")
        connection.execute(_PREFER_LZ4)
        connection.commit()
        return connection

    engine = create_engine(
        "postgresql+psycopg://",
        creator=connect,
        isolation_level="READ COMMITTED",
        paramstyle="format",
        use_native_hstore=False,
    )
    lock = f"SELECT pg_advisory_xact_lock({_LOCK_ID})"
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(lock))
    return engine


def _libpq_options(address: str) -> dict[str, str]:
    """libpq reads the URL, so that it means what it does to psql."""
    import psycopg

    malformed = BadInput(
        f"The PostgreSQL URL is malformed. {_FORMS} "
        "Give the password in PGPASSWORD, or percent-encode it."
    )
    # A bare '@' or '/' in a password makes part of it the host or port, which errors show.
    if re.search(r"[@/][^?]*@", address):
        raise malformed
    _refuse_unknown_parameters(address)
    try:
        parsed = psycopg.conninfo.conninfo_to_dict(f"postgresql://{address}")
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    options = {name: str(value) for name, value in parsed.items()}
    if not re.fullmatch(r"[0-9,]*", options.get("port", "")):
        raise malformed
    return options


def _refuse_unknown_parameters(address: str) -> None:
    """Rails and Prisma add parameters of their own to a DATABASE_URL."""
    import psycopg

    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    # What comes before an '@' may be a password. libpq reads `ssl=true` as `sslmode=require`.
    query = address.rpartition("@")[2].partition("?")[2]
    for name in re.findall(r"(?:^|&)(\w+)=", query):
        if name in ("password", "sslpassword"):
            return  # What follows may be the rest of it.
        if name not in known | {"ssl", "requiressl"}:
            cure = "Use options=-csearch_path%3DNAME." if name == "schema" else "Leave it out."
            raise BadInput(f"PostgreSQL has no URL parameter `{name}`. {cure}")
