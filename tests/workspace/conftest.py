import pytest

from gatecell.workspace import bucket as buckets
from tests.workspace.places import place  # noqa: F401


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(buckets, "GRACE", 0)
