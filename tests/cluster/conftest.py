"""These tests need the cluster of `scripts/cluster run`, and are collected only there."""

from tests.cluster.namespace import ON_A_CLUSTER

collect_ignore_glob = [] if ON_A_CLUSTER else ["test_*.py"]
