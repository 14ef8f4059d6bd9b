"""Where things are in a cell."""

GUEST = "/.gatecell"
PACKAGE = "_gatecell_guest"
BOOT = GUEST + "/boot.py"

WORKSPACE = "/workspace"
HOME = "/tmp"
SHARED_MEMORY = "/dev/shm"
FILES = HOME + "/.gatecell"
"""Holds the job's files and the text of its program."""

PROXY_ADDRESS = ("127.0.0.1", 3128)
