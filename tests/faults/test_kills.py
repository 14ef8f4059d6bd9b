"""SIGKILL at random points under load."""

import random
import signal
import subprocess
import time
from collections import Counter

from tests.faults.trial import trial


def test_every_promise_outlasts_repeated_kills(kills, minutes, seed):
    chance, deadline, done = random.Random(seed), time.monotonic() + 60 * minutes, 0
    with trial() as load, load.working(seed):
        server, start_up = load.server, 0.0
        while done < kills and time.monotonic() < deadline:
            load.advance(chance.randint(1, 6))
            time.sleep(chance.uniform(0, 0.15))
            server.stop(signal.SIGKILL)
            if done % 4 == 1:
                # The next server dies too, late in its start, where it clears up after the last.
                with subprocess.Popen(server.process.args, stderr=subprocess.DEVNULL) as doomed:
                    time.sleep(start_up * chance.uniform(0.6, 1.05))
                    doomed.kill()
            began = time.monotonic()
            server.start()
            start_up, done = time.monotonic() - began, done + 1
        endings = Counter(record["outcome"] for record in server.audit(kind="result"))
        print(f"\n{done} kills, {len(load.approved)} approvals, endings: {dict(endings)}")
    assert done == kills, f"only {done} of {kills} kills fitted into {minutes:g} minutes"
    assert endings["interrupted"]
