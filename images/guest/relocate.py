"""Copies this Python into a folder from which it runs with no other file of the system."""

import compileall
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

root = Path(sys.argv[1])
libraries = root / "lib"
standard = Path(sysconfig.get_path("stdlib"))
left_out = shutil.ignore_patterns(
    "__pycache__", "config-*", "_test*", "test", "ensurepip", "lib2to3", "pydoc_data", "distutils"
)
shutil.copytree(standard, libraries / standard.name, ignore=left_out)
(root / "bin").mkdir()
python = shutil.copy(sys.executable, root / "bin" / "python3")

needed = subprocess.check_output(["ldd", python, *libraries.rglob("*.so")], text=True)
files = {Path(path) for path in re.findall(r"(/\S+) \(0x", needed)}
(loader,) = (file for file in files if file.name.startswith("ld-"))
libc = next(file for file in files if file.name.startswith("libc.so"))
# libc loads libgcc_s by itself, when a thread exits.
for file in files | {libc.with_name("libgcc_s.so.1")}:
    shutil.copy(file, libraries)
shutil.copytree("/usr/share/common-licenses", root / "licenses")
for notice in Path("/usr/share/doc").glob("lib*/copyright"):
    shutil.copy(notice, root / "licenses" / notice.parent.name)

# An RPATH, unlike a RUNPATH, comes before an image's LD_LIBRARY_PATH and holds for every library.
subprocess.run(["patchelf", "--force-rpath", "--set-rpath", libraries, python], check=True)
subprocess.run(["patchelf", "--set-interpreter", libraries / loader.name, python], check=True)
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
compileall.compile_dir(libraries, quiet=1, invalidation_mode=unchecked)
