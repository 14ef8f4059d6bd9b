"""The guest on an image whose Python is newer than that of our own images."""

import shutil
import subprocess
from pathlib import Path

import pytest

from gatecell.cells import FILES, Command, Function, Script
from gatecell.config.profiles import Profile
from tests.cells.harness import derived_image, printed, running
from tests.cells.test_programs import SELF_PORTRAIT

NEWEST = "python3.15"
HINTS = "x: int = 1\nimport __main__, sys\nprint(sys.version_info[1], __main__.__annotations__)"


@pytest.fixture
def prefix():
    if not shutil.which(NEWEST):
        pytest.skip(f"{NEWEST} is not on the PATH")
    where = [NEWEST, "-c", "import os, sys; print(os.path.realpath(sys.base_prefix))"]
    prefix = Path(subprocess.check_output(where, text=True).strip())
    if prefix in (Path("/usr"), Path("/usr/local")):
        pytest.skip(f"{NEWEST} has no folder of its own to copy into an image")
    return prefix


async def test_scripts_and_functions_run_as_they_do_on_older_ones(prefix):
    recipe = f"COPY {prefix} /new\nENV PATH=/new/bin:/usr/bin LD_LIBRARY_PATH=/new/lib"
    with derived_image(recipe, prefix) as image:
        async with running(Profile(image=image, warm=1)) as pool:
            plain = Command(("python3", f"{FILES}/plain.py"))
            expected = await printed(pool, plain, files={"plain.py": SELF_PORTRAIT.encode()})
            assert await printed(pool, Script(SELF_PORTRAIT)) == expected
            assert await printed(pool, Script(HINTS)) == "15 {'x': <class 'int'>}\n"
            function = Function("def f(n): return sum(n)", "tool.py", "f", '{"n": [1, 2]}')
            assert await printed(pool, function) == "3\n"
