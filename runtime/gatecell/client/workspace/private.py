"""Recognises the files that usually hold a credential."""

import re

from gatecell.client.workspace.folder import Folder
from gatecell.client.workspace.values import File

_FOLDERS = re.compile(r"(?:^|/)\.(?:ssh|aws|azure|gnupg|kube|gatecell)$", re.IGNORECASE)
_NAMES = re.compile(
    r"\.env(?:[._-].*)?|.+\.env|\.envrc|[._]netrc|\.pypirc|\.pgpass|\.git-credentials"
    r"|\.htpasswd|\.dev\.vars|\.vault-token|secrets\.toml|.+\.tfstate(?:\.backup)?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.+\.(?:key|p8|p12|pfx|ppk|jks|keystore|kdbx)",
    re.IGNORECASE,
)
# What editors, merges and `apply` leave beside a file has that file's content.
_COPY = re.compile(r"(?:\.(?:conflict\d*|bak|old|orig|swp)|~)+$", re.IGNORECASE)
_SAMPLES = re.compile(r".*\b(?:example|sample|template|dist)(?:\.env)?", re.IGNORECASE)
# An MCP client's settings, which often lie in the project, may hold a gatecell key.
_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY|gck_[0-9a-f]{64}")
_LOGIN = rb"(?im)https?://[^/\s]+@|_auth\w*\s*=\s*[^\s$]|_password\s*=\s*[^\s$]|^\s*extraheader\s*="
# Source code that merely mentions a key is not looked into.
_SIGNS = (
    (re.compile(r"(?:^|/)(?:\.git/(?:.*/)?config|\.npmrc|pip\.conf)$"), re.compile(_LOGIN)),
    (re.compile(r"(?:^|/)\.docker/config\.json$"), re.compile(rb'"(?:auth|identitytoken)"')),
    (re.compile(r"(?i)(?:^|/)\.?[^./]+$|\.(?:pem|crt|asc|priv|jsonc?|toml|ya?ml|txt)$"), _KEY),
)
_SAMPLE = 32 * 1024


def is_private(folder: Folder, file: File) -> bool:
    if file.kind != "file":
        return file.kind == "folder" and bool(_FOLDERS.search(file.path))
    path = _COPY.sub("", file.path)
    name = path.rpartition("/")[2]
    if _NAMES.fullmatch(name) and not _SAMPLES.fullmatch(name):
        return True
    for paths, sign in _SIGNS:
        if paths.search(path):
            with folder.open(file.path) as content:
                return bool(sign.search(content.read(_SAMPLE)))
    return False
