import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.examples.demos import ROOT
from tests.harness import CODE_TOOLS, Server, approve, config, eventually


def test_the_node_client_calls_waits_resends_and_streams():
    asking = {"run_shell": CODE_TOOLS["run_shell"] | {"tier": "consequential"}}
    with Server(config(asking)) as server, ThreadPoolExecutor(1) as thread:
        demo = thread.submit(
            subprocess.run,
            ["node", "demo.js"],
            cwd=ROOT / "examples/node",
            env=os.environ | server.env_for(server.agent),
            capture_output=True,
            text=True,
            timeout=60,
        )
        while not demo.done():
            eventually(lambda: demo.done() or server.admin.list_approvals())
            for call in server.admin.list_approvals():
                approve(server.admin, call.call_id)
    done = demo.result()

    assert done.returncode == 0, f"{done.stderr}\nscripts/node-example installs its packages."
    assert done.stdout.count("waits for a person") == 2
    assert [line for line in done.stdout.splitlines() if "waits" not in line] == [
        "tools: run_python, run_shell",
        "first call: OUTCOME_OK 1",
        "the same key again: OUTCOME_OK 1",
        "a new key: OUTCOME_OK 2",
        "a tool that is not allowed: OUTCOME_BLOCKED This tool is not available.",
        *("0", "1", "4"),
        "stream: OUTCOME_OK",
    ]
