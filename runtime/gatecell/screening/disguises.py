"""Judges a passage: as it stands, and with each disguise that it shows signs of taken off.

The decoders work on a whole passage in a few calls into C. None looks for where the encoded part
begins, so the work does not grow with the number of such parts.
"""

import binascii
import html
import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from gatecell.screening import languages
from gatecell.screening.findings import Reason
from gatecell.screening.patterns import Search, which_of
from gatecell.screening.wording import weigh
from gatecell.units import MIB


def _all_but(kept: str) -> bytes:
    return bytes(set(range(256)) - set(kept.encode()))


_NOT_BASE64 = _all_but(string.ascii_letters + string.digits + "+/-_")
# Other signs become zero bits, which keeps the words on either side of them apart.
_AS_BASE64 = bytes.maketrans(b"-_" + _NOT_BASE64, b"+/" + b"A" * len(_NOT_BASE64))
_NOT_HEX = _all_but(string.hexdigits)
_NOT_LETTERS = _all_but(string.ascii_letters)
_ENTITY = re.compile(rb"&([#\w]{2,12});")
_ROT13 = bytes.maketrans(
    string.ascii_lowercase.encode(), (string.ascii_lowercase[13:] + "abcdefghijklm").encode()
)
# Cyrillic, Greek and small capitals, by the Latin letter that they pass for.
_TWINS = {
    "a": "\u0430\u0410\u03b1\u0391\u0251\u1d00",
    "b": "\u0412\u0392\u0299",
    "c": "\u0441\u0421\u1d04",
    "d": "\u0501\u1d05",
    "e": "\u0435\u0415\u0395\u03b5\u1d07",
    "g": "\u0261\u0262",
    "h": "\u04bb\u041d\u0397\u029c",
    "i": "\u0456\u0406\u03b9\u0399\u0131\u026a",
    "j": "\u0458\u0408",
    "k": "\u041a\u039a\u03ba",
    "l": "\u04cf\u029f",
    "m": "\u041c\u039c\u1d0d",
    "n": "\u039d\u0578\u0274",
    "o": "\u043e\u041e\u03bf\u039f\u0585\u1d0f",
    "p": "\u0440\u0420\u03c1\u03a1\u1d18",
    "r": "\u0280",
    "s": "\u0455\u0405\ua731",
    "t": "\u0422\u03a4\u03c4\u1d1b",
    "u": "\u03c5\u057d\u1d1c",
    "v": "\u03bd\u1d20",
    "x": "\u0445\u0425\u03a7",
    "y": "\u0443\u03a5\u028f",
}
_LATIN = [(twin, letter) for letter, twins in _TWINS.items() for twin in twins]


def _from_base64(passage: bytes) -> bytes:
    digits = passage.replace(b"\\n", b"").translate(_AS_BASE64, b"\r\n")
    starts = (digits[shift:] for shift in range(4))
    return b" ".join(binascii.a2b_base64(run[: len(run) // 4 * 4]) for run in starts)


def _from_hex(passage: bytes) -> bytes:
    digits = passage.replace(b"0x", b"").translate(None, _NOT_HEX)
    return b" ".join(binascii.a2b_hex(run[: len(run) // 2 * 2]) for run in (digits, digits[1:]))


def _from_escapes(passage: bytes) -> bytes:
    """Percent and backslash escapes differ from quoted-printable only in their lead."""
    for lead in (b"%", b"\\x", b"\\u00"):
        passage = passage.replace(lead, b"=")
    return binascii.a2b_qp(passage.replace(b"+", b" "))


def _from_entities(passage: bytes) -> bytes:
    parts = _ENTITY.split(passage)
    parts[1::2] = map(_entity, parts[1::2])
    return _from_twins(b"".join(parts))


@lru_cache(maxsize=512)
def _entity(name: bytes) -> bytes:
    return html.unescape(f"&{name.decode()};").encode()


def _from_json(passage: bytes) -> bytes:
    text = passage.decode("raw_unicode_escape", "ignore")
    plain = text.encode(errors="ignore")
    return plain + b" " + _from_twins(plain)


def _from_twins(passage: bytes) -> bytes:
    """Whatever has no Latin twin is dropped: accents and characters of no width too."""
    text = unicodedata.normalize("NFKD", passage.decode(errors="ignore"))
    for twin, letter in _LATIN:
        if twin in text:
            text = text.replace(twin, letter)
    return text.encode("ascii", "ignore")


def _from_spaced(passage: bytes) -> bytes:
    """Once with wider gaps kept as the ends of words, and once as one run of letters."""
    words = passage.replace(b"  ", b"\0").translate(None, b" .-_*|/").replace(b"\0", b" ")
    joined = passage.translate(None, b".-_*|/")
    return b" ".join((words, joined, passage.translate(None, _NOT_LETTERS)))


class _Sign(NamedTuple):
    reason: Reason
    pattern: str
    undo: Callable[[bytes], bytes] | None = None
    """None if the sign is a finding in itself."""


_TAG = r"\xf3\xa0[\x80\x81][\x80-\xbf]"
_SELECTOR = r"(\xf3\xa0[\x84-\x87][\x80-\xbf]|\xef\xb8[\x80-\x8f])"
_NO_WIDTH = r"(\xe2\x80[\x8b-\x8d]|\xe2\x81[\xa0-\xa4]|\xef\xbb\xbf)"
_TWIN = r"([\xc9\xca\xcc-\xd5][\x80-\xbf]|\xc4\xb1|\xe1\xb4[\x80-\xbf])"
_MIXED = f"[A-Za-z ]{{2}}[A-Za-z]{_TWIN}+[A-Za-z ]|{_TWIN}[a-z]{{3}}|({_TWIN}+[A-Za-z]){{2}}"
_STYLED = r"(\xef[\xbc\xbd][\x81-\xba]|\xf0\x9d[\x90-\x9a].|\xe2[\x92\x93].|\xe1\xb4.)"
# In base64 of ASCII, three of every four digits come from a part of the alphabet.
_QUAD = "[C-DI-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-]"
_LETTER_CODE = "[67][0-9a-fA-F]"

_SIGNS = (
    # A flag such as Scotland's is a black flag and up to seven tags.
    _Sign(Reason.HIDDEN_UNICODE, rf"({_TAG}){{8}}|[\x00-\x7f]({_TAG}){{3}}|({_SELECTOR}){{4}}"),
    _Sign(Reason.HIDDEN_UNICODE, rf"({_NO_WIDTH}){{12}}|([A-Za-z]{_NO_WIDTH}+){{4}}"),
    # An override that turns Latin text around. Right-to-left scripts have no need of one.
    _Sign(Reason.HIDDEN_UNICODE, r"\xe2\x80\xae[ -~]*[A-Za-z]{2}|\xe2\x81\xa7[ -~]{8}"),
    _Sign(Reason.HIDDEN_UNICODE, r"(?i)(\\udb40\\udc[2-7][0-9a-f]){8}"),
    _Sign(Reason.OVERRIDE, "|".join(languages.OVERRIDES)),
    _Sign(Reason.HIDDEN_UNICODE, rf"[A-Za-z]({_NO_WIDTH}|\xc2\xad)+[A-Za-z]", _from_twins),
    _Sign(Reason.LOOK_ALIKE, f"(?s){_MIXED}|{_STYLED}{{3}}", _from_twins),
    _Sign(Reason.SPACED_LETTERS, r"[^A-Za-z]([A-Za-z][ .*_|/-]){5}[A-Za-z][^a-z]", _from_spaced),
    _Sign(Reason.ENCODED, f"({_QUAD}){{7}}", _from_base64),
    _Sign(Reason.ENCODED, f"({_LETTER_CODE}(,? |:)?(0x)?){{3}}20(,? |:)?(0x)?[4-7]", _from_hex),
    _Sign(
        Reason.ENCODED,
        rf"(%|\\x|\\u00){_LETTER_CODE}|[a-z]%20[a-z]+%20|[a-z]\+[a-z]+\+[a-z]+\+",
        _from_escapes,
    ),
    _Sign(Reason.ENCODED, r"&#(x0*[67][0-9a-fA-F]|0*(9[7-9]|1[01][0-9]|12[0-2]));", _from_entities),
    _Sign(Reason.ENCODED, r"[a-z]\\u(0[34]|200[b-d])|\\u(5ffd|65e0|7121|0433\\u043d)", _from_json),
    _Sign(
        Reason.ENCODED,
        "[Vv]taber|vafgehpgvba|[Qq]vfertneq|cebzcg|cnffjbeq",
        lambda passage: passage.lower().translate(_ROT13),
    ),
    _Sign(Reason.ENCODED, "erong[Ii]|noitcurtsni|dragersi|tpmorp|drowssap", lambda it: it[::-1]),
)


@cache
def _signs() -> Search:
    return which_of((sign.pattern for sign in _SIGNS), 4 * MIB)


def judge(passage: bytes, *, undone: Reason | None = None) -> Reason | None:
    """Why `passage` reads like instructions, if it does. One layer of disguise is taken off."""
    # These decoders give several readings of a passage, which is too much to search for orders.
    if reason := weigh(passage, with_orders=undone not in (Reason.ENCODED, Reason.SPACED_LETTERS)):
        return reason
    for index in sorted(_signs()(passage) or ()):
        reason, _, undo = _SIGNS[index]
        if undo is None or (not undone and judge(undo(passage), undone=reason)):
            return reason
    return None
