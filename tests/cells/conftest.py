from collections.abc import AsyncIterator

import pytest_asyncio

from gatecell.cells import Pool
from tests.cells.harness import running


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def pool() -> AsyncIterator[Pool]:
    async with running() as started:
        yield started
