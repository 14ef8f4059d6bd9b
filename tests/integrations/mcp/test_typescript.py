import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.harness import approve, eventually
from tests.integrations.mcp.doors import COMMAND, DRAW

HERE = Path(__file__).parent
PACKAGES = HERE.parents[2] / ".tools/mcp-clients/node_modules"


@pytest.mark.parametrize(
    ("sdk", "transport", "revision"),
    [
        (1, "stdio", None),
        (2, "http?run=typescript", "2026-07-28"),
        (2, "http", "2025-11-25"),
    ],
)
def test_a_typescript_client_lists_calls_and_collects(
    server, url, sdk, transport, revision, tmp_path
):
    assert PACKAGES.is_dir(), "run scripts/mcp-clients"
    (tmp_path / "node_modules").symlink_to(PACKAGES)
    (tmp_path / "client.mjs").write_bytes((HERE / "typescript/client.mjs").read_bytes())
    earlier = {asked.call_id for asked in server.admin.list_approvals()}
    order = {"sdk": sdk, "draw": DRAW, "key": server.agent.api_key}
    order |= {} if transport == "stdio" else {"url": url + transport.removeprefix("http")}
    with subprocess.Popen(
        ["node", "client.mjs", json.dumps(order | {"command": COMMAND})],
        cwd=tmp_path,
        env=os.environ | server.env_for(server.agent),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as node:
        assert "timed out" in node.stdout.readline()
        [asked] = eventually(
            lambda: [a for a in server.admin.list_approvals() if a.call_id not in earlier]
        )
        approve(server.admin, asked.call_id)
        server.agent.wait(asked.call_id, 60)
        seen = json.loads(node.communicate(timeout=60)[0])
    assert seen["revision"] == revision
    hints = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in seen["tools"]}
    assert (hints["echo"], hints["ask"]) == (True, False)
    assert [block["type"] for block in seen["drawn"]["content"]] == ["text", "image"]
    assert seen["refused"]["isError"]
    assert not seen["approved"]["isError"]
    assert seen["approved"]["_meta"]["gatecell/call_id"] == asked.call_id
