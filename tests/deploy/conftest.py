"""`make test-deploy` and `make test-cluster` name these folders; a plain run leaves them out."""

import os
from collections.abc import Iterator

import pytest

from tests.deploy.operating import DEPLOY, run

collect_ignore = ["cluster", "host"]


@pytest.fixture(scope="session")
def image() -> Iterator[str]:
    """The server's image, built from this checkout."""
    name = f"gatecell/server:test-{os.urandom(4).hex()}"
    run(DEPLOY / "image/build", name)
    yield name
    run("docker", "rmi", "--no-prune", name)
