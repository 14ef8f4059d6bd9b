"""Whole calls, through a server: output, processes, egress and workspaces."""

import pytest

from tests.egress.site import code_tool, rule, running

POOLS = """
import multiprocessing, subprocess
from concurrent.futures import ThreadPoolExecutor
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(pool.map(abs, [-2, -3]), list(ThreadPoolExecutor(2).map(abs, [-4])))
    subprocess.Popen(["sleep", "300"])
"""
THROUGH_MMAP = """
import mmap, os
with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
    view[:3] = b"new"
os.remove("gone")
os.symlink("mapped", "link")
print(open("sub/kept").read())
"""


@pytest.fixture(scope="module")
def site(runtime, namespace, tmp_path_factory):
    def tools(site):
        return {
            "fetch": code_tool("run_shell", rule(site.url, secret="api")),
            "read_file": {"builtin": "read_file", "tier": "read"},
        }

    sections = {"kubernetes": namespace.section} if namespace else {}
    with running(tmp_path_factory.mktemp("site"), tools, runtime=runtime, **sections) as site:
        yield site


def test_bytes_pass_in_and_out_and_the_exit_code_is_exact(site):
    code = "import sys; sys.stdout.buffer.write(bytes(range(256)) * 999); exit(len(input()) % 7)"
    result = site.call("run_python", {"code": code, "stdin": "x" * 700_003})
    assert (result.stdout_bytes, result.exit_code) == (bytes(range(256)) * 999, 3)


def test_threads_and_processes_work_and_none_holds_up_the_result(site):
    result = site.call("run_python", {"code": POOLS})
    assert (result.outcome, result.stdout, result.stderr) == ("ok", "[2, 3] [4]\n", "")


def test_the_workspace_is_the_tools_own_as_git_and_cp_require(site):
    command = "mkdir /tmp/a; cp -a /tmp/a/. . && git init -qb main && git status -s && whoami"
    result = site.call("run_shell", {"command": command})
    assert (result.stdout, result.stderr) == ("nobody\n", "")


def test_egress_reaches_the_allowed_host_with_its_secret_and_no_other(site):
    def big(visit):
        visit.answer(bytes(3_000_000) if "Authorization" in visit.headers else b"")

    site.mock.routes = {"/big": big}
    command = f"curl -fsS {site.url}/big | wc -c; curl -fs {site.other}/big || echo refused"
    assert site.call("fetch", {"command": command}).stdout == "3000000\nrefused\n"
    assert site.targets() == ["/big"]


def test_a_workspace_keeps_every_change_and_none_of_a_call_that_ran_out_of_memory(site):
    def call(tool, limits=None, **arguments):
        return site.call(tool, arguments, run_id="files", limits=limits)

    call("run_shell", command="mkdir sub; echo kept >sub/kept; echo old >mapped; touch gone")
    assert call("run_python", code=THROUGH_MMAP).stdout == "kept\n\n"
    greedy = "open('mapped', 'w').write('half'); b'x' * (512 << 20)"
    assert call("run_python", {"memory": "64MiB"}, code=greedy).limit == "memory"
    assert call("run_shell", command="echo *; cat link").stdout == "link mapped sub\nnew\n"
    assert "kept" in call("read_file", path="sub/kept").stdout
