"""Packages that were installed into the workspace. Only code that a model wrote sees them."""

from __future__ import annotations

import os
import sys

from . import layout

PYTHON_PACKAGES = layout.WORKSPACE + "/.packages"
"""Python's user base, so a plain `pip install` of a local wheel or project lands here too."""
SITE = f"{PYTHON_PACKAGES}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
_PROGRAMS = (PYTHON_PACKAGES + "/bin", layout.WORKSPACE + "/node_modules/.bin")


def offer_to_programs() -> None:
    os.environ["PYTHONUSERBASE"] = PYTHON_PACKAGES
    # Last, so that nothing in the workspace stands in for a program that a validator allowed.
    os.environ["PATH"] = os.pathsep.join((os.environ["PATH"], *_PROGRAMS))


def offer_to_this_interpreter() -> None:
    """Does what Python does as it starts, which was before the workspace arrived."""
    site = sys.modules["site"]
    vars(site).update(USER_BASE=PYTHON_PACKAGES, USER_SITE=SITE)
    if SITE in sys.path or not os.path.isdir(SITE):
        return
    of_image = [folder for folder in sys.path if folder.endswith("-packages")]
    sys.path[:] = [folder for folder in sys.path if folder not in of_image]
    site.addsitedir(SITE)
    sys.path += of_image
