"""Runs an example by the command that its README gives."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(example: str) -> str:
    readme = (ROOT / "examples" / example / "README.md").read_text()
    (script,) = re.findall(r"^python (\S+)$", readme, re.MULTILINE)
    done = subprocess.run([sys.executable, script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
