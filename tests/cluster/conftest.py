"""These tests need the cluster of `scripts/cluster run`, and are collected only there."""

import pytest

from tests.cluster.namespace import ON_A_CLUSTER, new_namespace

collect_ignore_glob = [] if ON_A_CLUSTER else ["test_*.py"]


@pytest.fixture
def namespace():
    with new_namespace() as made:
        yield made
