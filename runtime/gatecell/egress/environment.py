"""The variables and files with which ordinary programs in a cell use the broker unmodified."""

from collections.abc import Mapping
from importlib.resources import files

from gatecell.config.secrets import Secret
from gatecell.egress.grants import Grant

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_CA_VARIABLES = (
    "SSL_CERT_FILE",  # OpenSSL, and so Python, httpx and Ruby; Go
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
)
_CELL_ITSELF = ("localhost", "127.0.0.1", "::1")
_CA_FILE, _PRELOAD_FILE = "ca.pem", "fetch.cjs"
_PRELOAD = files(__package__).joinpath(_PRELOAD_FILE).read_bytes()


def environment(
    grant: Grant, secrets: Mapping[str, Secret], roots: bytes, proxy_url: str, folder: str
) -> tuple[dict[str, str], dict[str, bytes]]:
    """The variables, and the files to be written into `folder`, by name."""
    folder = folder.rstrip("/")
    named = {permit.rule.pattern.origin.host for permit in grant.permits}
    # A server that the tool starts in its own cell is reached directly, unless a rule has the name.
    direct = ",".join(host for host in _CELL_ITSELF if host not in named)
    placeholders = {
        variable: f"gatecell-placeholder-{name}"
        for name in sorted(grant.secrets())
        if (variable := secrets[name].placeholder)
    }
    variables = {
        **placeholders,
        **dict.fromkeys(_PROXY_VARIABLES, proxy_url),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
        **dict.fromkeys(_CA_VARIABLES, f"{folder}/{_CA_FILE}"),
        "NODE_USE_ENV_PROXY": "1",
        "NODE_OPTIONS": f'--require "{folder}/{_PRELOAD_FILE}"',
    }
    return variables, {_CA_FILE: roots, _PRELOAD_FILE: _PRELOAD}
