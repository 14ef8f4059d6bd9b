"""A store that takes no writes, with a call under way whose result has to wait for it."""

import time
from contextlib import contextmanager

import psutil
import pytest

from gatecell.errors import Unavailable
from tests.faults.trial import trial


@contextmanager
def full(server):
    """No file of the server's takes another byte, and that includes its log."""
    process = psutil.Process(server.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)


def locked(server):
    return server.writing()


@pytest.mark.parametrize("fault", [full, locked])
def test_nothing_starts_and_no_result_is_given_until_the_store_is_back(fault, seed):
    with trial() as load, load.working(seed):
        load.advance(4)
        server = load.server
        with load.parked("post") as (answer, go_on):
            with fault(server):
                go_on.set()
                n = load.number()
                with pytest.raises(Unavailable, match="store"):
                    server.agent.execute("post", {"n": n})
                time.sleep(1.5)  # For the parked call's tool to end, and a retry to fail.
                assert n not in load.ran
                assert not answer.done()
            assert answer.result(60).ok
        assert load.call("post", None, n=n).ok
        load.advance(4)
