"""Holds the name in a TLS hello to the host of its CONNECT, whether or not TLS ends here."""

import ssl

from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.wire import Wire

_RECORD_TYPES = range(20, 25)
_MAJOR_VERSION = b"\x03"
_LONGEST_HELLO = 64 * 1024


def _agrees(name: str | None, host: str) -> bool:
    return name is None or name.lower().removesuffix(".") == host


def _mismatch(host: str) -> Refused:
    return Refused(Reason.NAME_MISMATCH, f"The TLS server name must be {host}, as in the CONNECT.")


def insist_on(host: str, context: ssl.SSLContext) -> None:
    context.sni_callback = lambda _, name, __: (
        None if _agrees(name, host) else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
    )


def explain(error: ssl.SSLError, host: str) -> Refused:
    """Why a tool's handshake with a context that insists on `host` failed."""
    if error.reason == "CALLBACK_FAILED":
        return _mismatch(host)
    return Refused(
        Reason.NEEDS_TUNNEL,
        "The tool's TLS handshake failed. It must trust the authority in SSL_CERT_FILE;"
        " one that pins certificates needs a rule with `tunnel: true`.",
    )


async def checked_opening(tool: Wire, host: str) -> bytes:
    """A tunnel's first bytes, once they are known not to be a TLS hello for another host."""
    opening = await tool.read()
    if len(opening) == 1 and opening[0] in _RECORD_TYPES:
        opening += await tool.read()
    if opening[1:2] != _MAJOR_VERSION or opening[0] not in _RECORD_TYPES:
        return opening

    # OpenSSL reads the hello; having no certificate, it gets no further than the name.
    names: list[str | None] = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda _, name, __: names.append(name)
    incoming = ssl.MemoryBIO()
    reader = context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True)
    chunk = opening
    while chunk and len(opening) <= _LONGEST_HELLO:
        incoming.write(chunk)
        try:
            reader.do_handshake()
        except ssl.SSLWantReadError:
            opening += (chunk := await tool.read())
        except ssl.SSLError:
            break
    if not names or not _agrees(names[0], host):
        raise _mismatch(host)
    return opening
