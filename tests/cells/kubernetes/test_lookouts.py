"""What no healthy node shows: a network that is slow to come up, and a server that falls silent."""

import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from gatecell.cells.kubernetes.network import Exposed, Network
from gatecell.guest import handover
from tests.cells.kubernetes.test_pod import DENY, SPEC


class LateAndOpen:
    """Pods on a network that carries nothing at first, and then ignores every policy."""

    listener = "192.0.2.1", 7413

    def __init__(self):
        self.api, self._opens = self, time.monotonic() + 0.2

    async def policies(self):
        return [DENY]

    def labels(self, role):
        return {}

    async def start(self, *_):
        async def read():
            return handover.REACHED if time.monotonic() > self._opens else b"0"

        stream = SimpleNamespace(closed=False, write=len, read=read)
        return SimpleNamespace(pod={"metadata": {"labels": {}}}, stream=stream)


async def test_a_network_that_is_not_up_yet_does_not_pass_for_a_policy(monkeypatch):
    monkeypatch.setattr(handover, "POLICY_DELAY", 0.5)
    network = Network(LateAndOpen(), "cells")
    network.spec = SPEC
    with pytest.raises(Exposed, match="does not enforce it"):
        await network.check()


def test_a_lookout_that_is_asked_nothing_ends_though_its_stream_is_open():
    code = "from gatecell.guest import handover as it; it._LONGEST_UNASKED = 0.1; it._watch(None)"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as lookout:
        assert lookout.wait(30) == 0
