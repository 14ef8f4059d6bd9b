"""A Docker engine that a test may stop, kill and freeze.

It has namespaces of its own, so it cannot touch the machine's bridge, containerd or mounts, and
all that it started ends with the shell that holds them, even if the test is killed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import docker
import docker.errors
import psutil

from gatecell.cells import engine, images
from tests.harness import eventually

_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_APART = "unshare --mount --propagation slave --net --pid --fork --kill-child --mount-proc"
_STARTER = 'mount -t tmpfs run /run && while read -r; do dockerd --config-file "$0" & done'


def obstacle() -> str | None:
    if sys.platform == "linux" and os.geteuid() == 0 and shutil.which("dockerd", path=_PATH):
        return None
    return "This test starts a Docker engine of its own: run it as root, on Linux, with dockerd."


class OwnEngine:
    def __init__(self, host: str, starter: subprocess.Popen, log: Path) -> None:
        self.host = host
        self._starter = starter
        self._log = log

    def start(self) -> None:
        self._starter.stdin.write(b"\n")
        eventually(self._answers, 120)
        family = psutil.Process(self._starter.pid).children()[0].children()
        self._dockerd = next(child for child in family if child.name() == "dockerd")

    def stop(self, how: signal.Signals) -> None:
        self._dockerd.send_signal(how)
        self._dockerd.wait(60)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and new ones are accepted, but nothing is answered."""
        self._dockerd.suspend()
        try:
            yield
        finally:
            self._dockerd.resume()

    def copy_in(self, image: str) -> None:
        with closing(engine.connect()) as usual, closing(self._connect()) as own:
            images.ensure(usual, image, print)
            assert not [step for step in own.load_image(usual.get_image(image)) if "error" in step]

    def _connect(self) -> docker.APIClient:
        return docker.APIClient(self.host, version="auto")

    def _answers(self) -> bool:
        said = self._log.read_text()
        assert self._starter.poll() is None, said
        assert "failed to start daemon" not in said, said
        with suppress(docker.errors.DockerException):
            self._connect().close()
            return True
        return False


@contextmanager
def running() -> Iterator[OwnEngine]:
    assert not obstacle(), obstacle()
    with tempfile.TemporaryDirectory(prefix="gc-") as folder:
        host, settings, log = f"unix://{folder}/sock", Path(folder, "json"), Path(folder, "log")
        places = {name: f"{folder}/{name}" for name in ("data-root", "exec-root", "pidfile")}
        no_network = {"bridge": "none", "iptables": False, "ip-forward": False}
        settings.write_text(json.dumps({"hosts": [host], **places, **no_network}))
        with (
            log.open("w") as output,
            subprocess.Popen(
                [*_APART.split(), "bash", "-c", _STARTER, settings],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={"PATH": _PATH},
            ) as starter,
        ):
            own = OwnEngine(host, starter, log)
            own.start()
            yield own
            own.stop(signal.SIGTERM)
