"""What differs under gVisor: its flags can drop a cap in silence."""

import json

from gatecell.cells import inside
from gatecell.cells.backend import Progress, Spec
from gatecell.cells.docker import settings
from gatecell.cells.docker.errand import Errands, Failed
from gatecell.config.base import Mistake
from gatecell.guest import layout

_REGISTER = "run `runsc install -- --network=none`, then restart the engine"
_LOOK_AROUND = f"""
import ctypes, json, os, resource, sys
sys.path.append("{layout.GUEST}")
from {layout.PACKAGE} import kernel

def refused(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return True
    return False

memory, disk = map(int, sys.argv[1:])
folder = os.statvfs("{layout.WORKSPACE}")
# As coreutils 9 asks: AT_NO_AUTOMOUNT.
statx = getattr(ctypes.CDLL(None), "statx", lambda *_: 0)
lists = not statx(-100, b"/", 0x800, 0, ctypes.create_string_buffer(256))
resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))
print(json.dumps([lists, {{
    "gVisor's kernel": kernel.is_gvisor(),
    "the memory and CPU limits": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") <= memory,
    "the disk limit": 0 < folder.f_blocks * folder.f_frsize < disk + 65536,
    "the pids limit": refused(lambda: os.fork() or os._exit(0)),
    "a read-only root": refused(open, "{layout.GUEST}/{layout.PACKAGE}/__pycache__/probe", "x"),
}}]))
"""


def check(errands: Errands, spec: Spec, progress: Progress) -> None:
    """Looks from inside a cell, since the engine accepts limits that runsc then ignores."""
    if spec.runtime not in (errands.api.info().get("Runtimes") or ()):
        raise Mistake(
            f"the engine has no runtime named runsc: install gVisor there, and {_REGISTER}",
            "runtime",
        )
    cell = settings.container(spec, {})
    caps = inside.memory_cap(spec), spec.disk
    cell["Entrypoint"] = [*spec.image.python, "-c", _LOOK_AROUND, *map(str, caps)]
    cell["HostConfig"] |= settings.KEEPS_OUTPUT
    try:
        with errands.created(cell) as container:
            lists, seen = json.loads(errands.run(container))
    except Failed as failure:
        fix = f": {_REGISTER}" if "network" in str(failure) else ""
        raise Mistake(f"a cell does not start under runsc ({failure}){fix}", "runtime") from None
    if missing := [wall for wall, holds in seen.items() if not holds]:
        raise Mistake(
            f"under this engine's runsc a cell lacks {', '.join(missing)}: use a gVisor of 2022-12"
            " or later, without --ignore-cgroups or --rootless",
            "runtime",
        )
    if not lists:
        progress("This engine's gVisor is so old that `ls -l` fails in Debian 12 images: update it")
