"""The `write_file` builtin."""

import os
import sys


def write_file(path: str, content: str) -> str:
    data, verb = content.encode(), "Replaced" if os.path.exists(path) else "Created"
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)
    except (FileExistsError, NotADirectoryError):
        sys.exit(f"{path} cannot be written: one of the folders on its way is a file.")
    except OSError as error:
        sys.exit(f"{path} cannot be written: {error.strerror}.")
    return f"{verb} {path} ({len(data)} bytes)."
