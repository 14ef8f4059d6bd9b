import json
import os
import subprocess

from tests.harness import Server, config, gatecell


def test_a_folder_goes_in_and_its_changes_come_out(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "f").write_text("old\n")
    (project / ".env").touch()
    with Server(config()) as server:

        def workspace(*words, stdin=subprocess.DEVNULL):
            env = server.env_for(server.agent)
            return gatecell("workspace", *words, env=env, cwd=tmp_path, stdin=stdin)

        def apply_on_a_terminal(answer):
            keyboard, terminal = os.openpty()
            with open(keyboard, "wb", 0) as keys, open(terminal, "rb") as stdin:
                keys.write(answer)
                return workspace("apply", "child", "project", stdin=stdin)

        assert "Skipped .env" in workspace("put", "r", "project").stderr
        change = {"command": r"echo new > f; touch $'\e[2J'"}
        assert server.agent.execute("run_shell", change, run_id="r").ok
        assert r"+\u001b[2J ~f" in workspace("log", "r").stdout
        assert "-old\n+new\n" in workspace("diff", "r").stdout
        assert workspace("fork", "r", "child").returncode == 0
        assert workspace("restore", "r", 1).returncode == 0
        assert json.loads(workspace("get", "r", "f", "copy", "--json").stdout)["files"] == 1
        assert (tmp_path / "copy").read_text() == "old\n"
        declined = apply_on_a_terminal(b"n\n")
        assert ("update" in declined.stdout, declined.returncode) == (True, 1)
        assert (project / "f").read_text() == "old\n"
        assert apply_on_a_terminal(b"y\n").returncode == 0
        assert (project / "f").read_text() == "new\n"
        (project / "f").write_text("mine\n")
        assert workspace("apply", "child", "project").returncode == 1
        assert workspace("get", "r", ".", "project").returncode == 1
        assert (project / "f").read_text() == "mine\n"
