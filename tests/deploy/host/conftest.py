import pytest

from tests.deploy.operating import DEPLOY, IMAGE, run


@pytest.fixture(scope="session")
def image() -> str:
    run(DEPLOY / "image/build", IMAGE)
    return IMAGE
