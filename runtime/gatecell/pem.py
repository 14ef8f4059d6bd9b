"""Reads a PEM file for gRPC, which gives no cause when it cannot use one."""

import codecs
import errno
import os
from pathlib import Path


def read(file: str | os.PathLike[str]) -> bytes:
    """Raises OSError. OpenSSL passes over a byte-order mark, but gRPC's own library does not."""
    content = Path(file).read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"-----BEGIN " not in content:
        raise OSError(errno.EINVAL, "it is not PEM text in UTF-8", os.fspath(file))
    return content
