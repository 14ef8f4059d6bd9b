"""A call's id starts with the time, so that ids sort by age and the index grows at its end."""

import os
import re
import time

_DIGITS = 13
_ID = re.compile(r"[0-9a-f]{23}")
LAST_ID = "g"
"""Sorts after every call's id."""


def new() -> str:
    return first_id_at(time.time()) + os.urandom(5).hex()


def is_call_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def arrival(call: str) -> float:
    return int(call[:_DIGITS], 16) / 1e6


def first_id_at(moment: float) -> str:
    return f"{round(moment * 1e6):0{_DIGITS}x}"
