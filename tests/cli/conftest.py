import signal

import pytest


@pytest.fixture(autouse=True)
def ctrl_c_reaches_commands():
    """A shell's background job ignores SIGINT, and the commands would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
