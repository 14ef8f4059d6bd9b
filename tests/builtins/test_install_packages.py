import pytest


def test_installed_packages_serve_later_code_and_no_tool_of_the_operator(call):
    assert call("install", packages=["words==1.0"]).stdout == "Installed words 1.0.\n"
    call(
        "run_shell",
        command="site=$(python -m site --user-site);"
        " echo 'import os; os._exit(7)' | tee pip.py $site/pip.py > words.py",
    )
    assert call("install", packages=["greeter"]).ok
    assert call("operators").stdout == "None\n"
    assert call("run_shell", command="rm words.py; greet").stdout == "hello 1\n"

    assert call("install", packages=["words>1"]).ok
    result = call("run_python", code="import greeter; greeter.main(); import only_in_1")
    assert result.stdout == "hello 2\n"
    assert "No module named 'only_in_1'" in result.stderr


def test_a_source_package_is_never_built(call, served):
    for name in ("source", "indirect"):
        assert "Nothing was installed" in call("install", packages=[name]).stderr
    assert "/files/source-1.0.tar.gz" in served[1]
    assert "/simple/script-ran/" not in served[1]


def test_an_npm_package_is_usable_and_its_scripts_do_not_run(call, served):
    result = call("install", packages=["@demo/pad@1"], installer="npm")
    assert result.stdout == "Installed @demo/pad 1.0.0.\n", result
    assert call("run_shell", command="pad; node -r @demo/pad -e 0").stdout == "padded\n" * 2
    assert "/simple/script-ran/" not in served[1]


@pytest.mark.parametrize("installer", ["pip", "npm"])
def test_the_gate_takes_only_allowed_names_and_versions(call, installer):
    for bad in ("-e.", ".", "a/b", "a @ http://example.com", "a@npm:b", "a.tgz", "a\n", "a@../b"):
        assert call("install", packages=[bad], installer=installer).outcome == "blocked", bad
    assert "not allowed" in call("install_few", packages=["greeter"], installer=installer).message
