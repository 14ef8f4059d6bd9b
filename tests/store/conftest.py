from contextlib import closing

import pytest

from tests.store.log import Log


@pytest.fixture
def log(tmp_path):
    with closing(Log(tmp_path / "state")) as log:
        yield log
