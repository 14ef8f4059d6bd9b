"""What must hold in every cell, whatever runs it.

Each check runs once for each runtime of Docker's or, under `scripts/cluster run`, in pods.
"""

from contextlib import nullcontext

import pytest
import pytest_asyncio

from gatecell.config.profiles import Profile
from tests.cells.harness import PYTHON, running
from tests.cluster.namespace import ON_A_CLUSTER, new_namespace


@pytest.fixture(scope="module", params=["runc"] if ON_A_CLUSTER else ["runc", "runsc"])
def runtime(request):
    return request.param


@pytest.fixture(scope="session")
def namespace():
    """None on Docker."""
    with new_namespace() if ON_A_CLUSTER else nullcontext() as made:
        yield made


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool(runtime, namespace):
    profile = Profile(image=PYTHON.image, runtime=runtime, warm=1)
    async with running(profile, cluster=namespace and namespace.settings) as started:
        yield started
