"""Cells that import modules before their call arrives."""

import asyncio

import pytest
import pytest_asyncio

from gatecell.cells import Script
from gatecell.config.base import Mistake
from gatecell.config.profiles import Limits, Profile
from tests.cells.harness import PYTHON, derived_image, new_owner, owned_by, printed, running

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def data():
    profile = Profile(
        image="gatecell/data", preload=("numpy.random", "pandas"), warm=0, limits=Limits(pids=64)
    )
    async with running(profile) as pool:
        yield pool


@pytest.mark.timeout(600)
async def test_pandas_is_loaded_ahead_in_200_cells_and_none_shares_random_state(data):
    code = """
import sys
assert "pandas" in sys.modules
import numpy, pandas, random
assert pandas.DataFrame({"a": [1, 1], "b": [2, 3]}).groupby("a").b.sum()[1] == 5
print(numpy.random.rand(), random.random())
"""
    outputs = await asyncio.gather(*(printed(data, Script(code)) for _ in range(200)))
    assert len({number for output in outputs for number in output.split()}) == 400


async def test_thread_pools_are_sized_to_the_cpu_cap(data):
    code = (
        "import numpy, os; a = numpy.ones((400, 400)); a @ a; print(os.listdir('/proc/self/task'))"
    )
    assert "," not in await printed(data, Script(code))


async def test_a_plot_is_saved_without_a_warning(data):
    code = """
from matplotlib import pyplot
pyplot.plot([1])
pyplot.savefig("a.png")
print(open("a.png", "rb").read(4))
"""
    assert await printed(data, Script(code)) == "b'\\x89PNG'\n"


async def test_what_a_preload_prints_reaches_no_call():
    async with running(PYTHON.model_copy(update={"preload": ("this",), "warm": 1})) as pool:
        assert await printed(pool, Script("print(1)")) == "1\n"


async def test_a_module_in_the_workspace_wins_over_a_preloaded_one():
    plant = "open('/workspace/json.py', 'w').write('mine = 1')"
    with derived_image(f'RUN echo "{plant}" >/usr/lib/python3/dist-packages/plant.py') as image:
        async with running(Profile(image=image, preload=("json", "plant"), warm=1)) as pool:
            assert await printed(pool, Script("import json; print(json.mine)")) == "1\n"


async def test_a_bad_preload_stops_the_start_and_leaves_nothing():
    owner = new_owner()
    with pytest.raises(Mistake, match="No module named 'pandsa'") as caught:
        async with running(PYTHON.model_copy(update={"preload": ("pandsa",)}), owner):
            pass
    assert caught.value.place == ("profiles", "p", "preload")
    assert owned_by(owner) == set()
