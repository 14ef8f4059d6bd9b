from contextlib import closing

import pytest

from gatecell.config.store import StoreSettings
from tests.services.postgres import store_section
from tests.store.log import Log


@pytest.fixture
def settings(tmp_path, database):
    return StoreSettings(**store_section(tmp_path, database))


@pytest.fixture
def on_sqlite(tmp_path):
    with closing(Log(tmp_path / "state")) as log:
        yield log


@pytest.fixture
def on_postgres(tmp_path, settings):
    with closing(Log(tmp_path / "state", settings)) as log:
        yield log


@pytest.fixture(params=["sqlite", "postgres"])
def log(request):
    return request.getfixturevalue(f"on_{request.param}")
