"""A coding agent's loop, with the model's part given as arguments."""

import argparse
import sys
from pathlib import Path

import gatecell

RUN = "coding"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help="from `gatecell init --template coding`")
    parser.add_argument("project", type=Path, help="the folder, which the good edit is applied to")
    parser.add_argument("--install", nargs="+", default=["pytest"], metavar="PACKAGE")
    parser.add_argument("--test", default="python -m pytest -q", metavar="COMMAND")
    parser.add_argument("--good", nargs=3, required=True, metavar=("PATH", "OLD", "NEW"))
    parser.add_argument("--bad", nargs=3, required=True, metavar=("PATH", "OLD", "NEW"))
    options = parser.parse_args()

    with gatecell.local(options.config) as client:
        workspace = client.workspace(RUN)

        def call(step: str, tool: str, must_pass: bool = True, **arguments: object) -> None:
            result = client.execute(tool, arguments, run_id=RUN)
            last_line = result.stdout.strip().rpartition("\n")[2]
            print(f"{step}: {result.outcome} in {result.wall_time:.2f} s: {last_line}")
            if must_pass and not result.ok:
                sys.exit(f"{result.message}\n{result.stdout}{result.stderr}")

        def edit(step: str, path: str, old: str, new: str) -> None:
            call(step, "edit_file", path=path, old_text=old, new_text=new)

        sent = workspace.put(options.project)
        print(f"upload: {sent.files} files, {len(sent.skipped)} left out")
        call("install", "install_packages", packages=options.install)
        call("test", "run_shell", must_pass=False, command=options.test)

        edit("good edit", *options.good)
        call("test", "run_shell", command=options.test)
        good = workspace.log(max_changes=0)[-1].number

        edit("bad edit", *options.bad)
        call("test", "run_shell", must_pass=False, command=options.test)
        print(workspace.diff().decode(errors="replace"), end="")

        workspace.restore(good)
        print(f"roll back: to snapshot {good}")
        call("test", "run_shell", command=options.test)

        for step in workspace.apply(options.project).steps:
            print(f"apply: {step.action} {step.path} {step.note}".strip())


if __name__ == "__main__":
    main()
