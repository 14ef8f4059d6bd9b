import subprocess
import sys

import pytest

_FRAMEWORKS = {"agents", "anthropic", "langchain_core", "langgraph", "mcp", "openai", "pydantic_ai"}
_SERVER = {"docker", "pydantic", "sqlalchemy", "starlette", "gatecell.calls", "gatecell.server"}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def loaded_by(code):
    done = python(f"import sys; {code}; print(*sys.modules)")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_importing_gatecell_loads_nothing_else():
    loaded = loaded_by("import gatecell, gatecell.integrations")
    assert not loaded & {"grpc", "gatecell.client", *_FRAMEWORKS, *_SERVER}


def test_the_client_and_the_plain_loops_load_no_framework_and_nothing_of_the_server():
    loaded = loaded_by("from gatecell.integrations import anthropic, openai")
    assert "gatecell.client.blocking" in loaded
    assert not loaded & (_FRAMEWORKS | _SERVER)


@pytest.mark.parametrize("module", ["langchain", "openai_agents", "pydantic_ai"])
def test_a_missing_framework_names_its_extra(module):
    hidden = dict.fromkeys(_FRAMEWORKS)
    done = python(
        f"import sys; sys.modules.update({hidden}); import gatecell.integrations.{module}"
    )
    assert done.stderr.endswith(f"pip install 'gatecell[{module.replace('_', '-')}]'\n")
