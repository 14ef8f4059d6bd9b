"""Sizes, durations and rates as people write them, and back."""

import math
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

KIB, MIB, GIB = 1024, 1024**2, 1024**3
MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

# Docker reads `512m`, `512MB` and `512MiB` alike, as powers of 1024, and operators expect that.
_SIZES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix in ("", "b", "i", "ib")
}
_DURATIONS = {
    word: seconds
    for seconds, words in (
        (0.001, "ms msec millisecond milliseconds"),
        (1.0, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (7 * DAY, "w week weeks"),
    )
    for word in words.split()
}
_QUANTITY = r"\s*(?<!\d)(\d{1,18}(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*"


def parse_size(value: object) -> int:
    """Bytes, from `512MiB`, `512m`, `0.5 GB` or a plain number of bytes."""
    match = re.fullmatch(_QUANTITY, str(value).lower())
    if not match or match[2] not in _SIZES:
        raise ValueError(f"{value!r} is not a size: write it like 512MiB or 2GiB")
    return int(float(match[1]) * _SIZES[match[2]])


def parse_duration(value: object) -> float:
    """Seconds, from `30s`, `2 min`, `1h30m` or a plain number of seconds."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if type(value) in (int, float) and 0 <= float(str(value)) < math.inf:
        return float(str(value))
    if re.search(r"\d\s*M\b", str(value)):
        raise ValueError(f"{value!r} could mean minutes or months: write it like 6min or 180d")
    text = str(value).lower()
    parts = re.findall(_QUANTITY, text)
    known = _DURATIONS | {"": 1.0} if len(parts) == 1 else _DURATIONS
    if not parts or re.sub(_QUANTITY, "", text) or any(unit not in known for _, unit in parts):
        raise ValueError(f"{value!r} is not a duration: write it like 30s, 5min or 2h")
    return sum(float(number) * known[unit] for number, unit in parts)


def parse_rate(value: object) -> tuple[int, float]:
    """A count and its period in seconds, from `600/min` or `10 per 5s`."""
    match = re.fullmatch(r"\s*(\d+)\s*(?:/|per\s)\s*(.+)", str(value), re.IGNORECASE)
    if match and int(match[1]):
        with suppress(ValueError):
            if period := parse_duration(f"1{match[2]}" if match[2][0].isalpha() else match[2]):
                return int(match[1]), period
    raise ValueError(f"{value!r} is not a rate: write it like 600/min, 10/s or 1000/30d")


def format_size(size: float) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{round(size / unit, 1):g}{name}"
    return f"{size:g}B"


def format_duration(seconds: float) -> str:
    for unit, name in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= 2 * unit or seconds == unit:
            return f"{round(seconds / unit, 1):g}{name}"
    return f"{round(seconds, 3):g}s"


def parse_moment(text: str) -> float:
    """Seconds since the epoch. A time with no zone is UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            return time.time() - parse_duration(text)
        except ValueError:
            forms = "2h (that long ago), 2027-01-31 or 2027-01-31T09:30Z"
            raise ValueError(f"{text!r} is not a time: write it like {forms}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
