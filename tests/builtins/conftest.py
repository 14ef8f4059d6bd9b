import pytest

from tests.builtins import index
from tests.harness import Server, config

FILE_TOOLS = ("read_file", "write_file", "edit_file", "list_files", "search_files")
TOKEN = "only-the-broker-knows-this"


@pytest.fixture(scope="package")
def served():
    with index.serving(TOKEN) as (packages, asked):
        packages["secret"] = "index"
        tools = {name: {"builtin": name, "tier": "write"} for name in FILE_TOOLS}
        install = {"builtin": "install_packages", "tier": "write", "unattended": True}
        probe = "import importlib.util as u; print(u.find_spec('words'))"
        tools |= {
            "install": install | {"packages": packages},
            "install_few": install | {"packages": packages | {"allow": ["Wor_*", "words"]}},
            "operators": {"command": ["python3", "-c", probe], "tier": "read", "workspace": "read"},
        }
        tools = {name: tool | {"profile": "python"} for name, tool in tools.items()}
        tools["plot"] = {"builtin": "run_python", "tier": "write", "profile": "data"}
        tools["plot_shell"] = {"builtin": "run_shell", "tier": "write", "profile": "data"}
        profiles = {
            "python": {"image": "gatecell/node", "warm": 1, "limits": {"timeout": "2min"}},
            "data": {"image": "gatecell/data", "warm": 0, "limits": {"timeout": "2min"}},
        }
        secrets = {"index": {"env": "INDEX"}}
        settings = config(tools, profiles=profiles, taint={"exempt": ["install"]}, secrets=secrets)
        with Server(settings, env={"INDEX": TOKEN}) as server:
            yield server, asked


@pytest.fixture
def call(served, request):
    agent = served[0].agent
    return lambda tool, **arguments: agent.execute(tool, arguments, run_id=request.node.name[:200])


@pytest.fixture
def workspace(served, request):
    return served[0].agent.workspace(request.node.name[:200])
