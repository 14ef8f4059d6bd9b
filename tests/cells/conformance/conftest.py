"""What must hold in every cell, whatever runs it. Each check runs once for each runtime."""

import pytest
import pytest_asyncio

from gatecell.config.profiles import Profile
from tests.cells.harness import PYTHON, running


@pytest.fixture(scope="module", params=["runc", "runsc"])
def runtime(request):
    return request.param


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool(runtime):
    async with running(Profile(image=PYTHON.image, runtime=runtime, warm=1)) as started:
        yield started
