"""The Kubernetes back end: one pod for each cell.

`pod` holds every setting. A cluster accepts settings that it then changes or ignores, so none is
taken on trust: `mutation` compares the pod that was admitted, `greeting` judges what its guest
found inside, and `network` tests the NetworkPolicy. `names`, `pod` and `seccomp` need no cluster.
"""
