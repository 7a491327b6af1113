import pytest

from tests.sync.postgres import MISSING, postgres, programs
from tests.sync.tables import Tables


@pytest.fixture(params=["sqlite", "postgresql"])
def tables(request, tmp_path):
    """An empty database of each sort."""
    if request.param == "sqlite":
        return Tables(f"sqlite:///{tmp_path}/shop.db")
    return Tables(request.getfixturevalue("server").new_schema())


@pytest.fixture(scope="session")
def server():
    if not programs():
        pytest.skip(MISSING)
    with postgres() as server:
        yield server
