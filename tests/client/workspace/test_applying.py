from tests.client.workspace.folders import sh, survey


def actions(report):
    return {step.path: step.action for step in report.steps}


def test_changes_are_merged_and_conflicts_lose_nothing(workspace, shell, tmp_path):
    sh(
        tmp_path,
        "mkdir d; seq 9 | tee both clash gone kept mine run tofolder d/f; echo 0 > dropped",
    )
    workspace.put(tmp_path)
    shell(
        "sed -i s/1/run/ both clash run; echo 1 > dropped; rm -r gone kept tofolder d; touch d;"
        "mkdir tofolder __pycache__; touch tofolder/f __pycache__/x; chmod +x mine; git init -q"
    )
    sh(tmp_path, "sed -i s/9/me/ both kept mine; sed -i s/1/me/ clash; rm dropped")
    before = survey(tmp_path)
    planned = workspace.apply(tmp_path, dry_run=True)
    assert survey(tmp_path) == before

    report = workspace.apply(tmp_path)
    assert actions(report) == actions(planned)
    assert [step.path for step in report.conflicts] == ["clash", "dropped", "kept"]
    assert [path for path, _ in report.skipped] == [".git", "__pycache__"]
    assert sh(tmp_path, "grep -h '[a-z]' both clash kept mine run").split() == (
        b"run me me me me run".split()
    )
    assert "<<<<<<< local\nme\n=======\nrun\n>>>>>>> run\n2\n" in (
        (tmp_path / "clash.conflict").read_text()
    )
    sh(tmp_path, "test -x mine -a -f d -a -f tofolder/f -a ! -e gone")
    assert set(actions(workspace.apply(tmp_path)).values()) == {"conflict"}
    assert not (tmp_path / "clash.conflict1").exists()


def test_a_run_can_be_applied_again_as_it_goes_on_or_back(workspace, shell, tmp_path):
    sh(tmp_path, "echo 0 > f")
    workspace.put(tmp_path)
    for number in "12":
        shell(f"echo {number} | tee f new")
        workspace.put(b"not from the folder", "input")
        assert not workspace.apply(tmp_path).conflicts
        assert sh(tmp_path, "cat *").decode().split() == [number] * 2
    workspace.restore(1)
    assert actions(workspace.apply(tmp_path)) == {"f": "update", "new": "remove"}
    assert sh(tmp_path, "cat *") == b"0\n"


def test_nothing_is_applied_through_a_local_link(workspace, shell, tmp_path):
    sh(tmp_path / "p", "mkdir d; echo 1 | tee d/f d/g")
    workspace.put(tmp_path / "p")
    shell("echo 2 | tee d/f d/new; rm d/g")
    sh(tmp_path, "mv p/d outside; ln -s ../outside p/d")
    assert len(workspace.apply(tmp_path / "p").conflicts) == 3
    assert sh(tmp_path, "cat outside/*") == b"1\n1\n"


def test_the_diff_is_the_runs_own_work_and_git_takes_it(workspace, shell, tmp_path):
    sh(tmp_path, "echo 1 | tee f g")
    workspace.put(tmp_path)
    shell("rm g; mkdir g .packages; echo 2 | tee f g/h .packages/x")
    sh(tmp_path, "git apply", input=workspace.diff())
    assert sh(tmp_path, "grep -r . | sort") == b"f:2\ng/h:2\n"
    assert b".packages/x" in workspace.diff(paths=[".packages"])


def test_a_later_upload_hides_none_of_the_runs_work_from_the_diff(workspace, shell, tmp_path):
    sh(tmp_path, "mkdir d e; echo 1 | tee f d/f e/f")
    workspace.put(tmp_path)
    shell("rm -r d; echo 2 | tee d f new")
    sh(tmp_path, "rm -r e; echo 3 > e")
    workspace.put(tmp_path / "e")
    sh(tmp_path, "git apply", input=workspace.diff())
    assert sh(tmp_path, "grep -r . | sort") == b"d:2\ne:3\nf:2\nnew:2\n"


def test_a_conflict_with_a_local_secret_does_not_get_it_uploaded(workspace, shell, tmp_path):
    sh(tmp_path, "echo secret > prod.key")
    workspace.put(tmp_path)
    shell("echo bait > prod.key")
    workspace.apply(tmp_path)
    assert [path for path, _ in workspace.put(tmp_path).skipped] == [
        "prod.key",
        "prod.key.conflict",
    ]


def test_nothing_is_applied_where_git_or_an_editor_would_run_it(workspace, shell, tmp_path):
    sh(
        tmp_path,
        "git init -q; mkdir -p .git/hooks sub; ln -s ../../sub/lint .git/hooks/pre-commit;"
        "git config include.path ../sub/settings; git config --add include.path ../sub/via/more",
    )
    shell("mkdir x .vscode; touch lint settings x/more .vscode/tasks.json; ln -s x via")
    report = workspace.apply(tmp_path / "sub")
    assert [path for path, _ in report.skipped] == [".vscode", "lint", "settings", "via"]
    assert list(actions(report)) == ["x", "x/more"]
