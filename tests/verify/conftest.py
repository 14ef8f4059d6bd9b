import pytest_asyncio

from gatecell.verify.run import trying
from tests.cells.harness import PYTHON, quiet


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def trial():
    """It keeps no cell warm, so each call meets the settings of its own moment."""
    async with trying("p", PYTHON, quiet) as started:
        yield started
