"""The means by which a control takes one protection away, from the test's side."""

import base64
import json
import socket
from contextlib import ExitStack
from pathlib import Path

from gatecell.cells.docker import settings, strays
from gatecell.config.document import Document
from gatecell.guest import layout
from gatecell.verify import listeners
from gatecell.verify.plan import plan
from tests.cells.harness import PYTHON, derived_image


def image_with(program: bytes):
    text, path = base64.b64encode(program).decode(), "/gatecell-verify"
    return derived_image(f"RUN echo {text} | base64 -d >{path} && chmod 755 {path}")


def other_than(verdict, findings):
    return {f.check.name: (f.verdict, f.detail) for f in findings if f.verdict is not verdict}


class Workshop:
    def __init__(self, trial, monkeypatch, folder: Path, stack: ExitStack):
        self.trial, self.patch, self.folder, self.stack = trial, monkeypatch.setattr, folder, stack
        self.config = plan("p", PYTHON, trial.site)
        """Loaded before the check, if a control has changed it."""

    async def reload(self, config):
        await self.trial.subject.service.reload(Document(config))

    def alter(self, change):
        """`change` gets the settings of each new container, and their HostConfig."""
        usual = settings.container

        def altered(*arguments):
            container = usual(*arguments)
            change(container, container["HostConfig"])
            return container

        self.patch(settings, "container", altered)

    def host(self, **changes):
        self.alter(lambda _, host: host.update(changes))

    def root(self, capability=None):
        """Docker gives a capability only to root."""
        self.alter(lambda container, _: container.update(User="0:0"))
        if capability:
            self.host(CapAdd=[capability])

    def allow(self, call, capability=None):
        def change(_, host):
            profile = json.loads(host["SecurityOpt"][1].removeprefix("seccomp="))
            for rule in profile["syscalls"]:
                rule["names"] = [name for name in rule["names"] if name != call]
            kept = [rule for rule in profile["syscalls"] if rule["names"]]
            profile["syscalls"] = [*kept, {"names": [call], "action": "SCMP_ACT_ALLOW"}]
            host["SecurityOpt"][1] = f"seccomp={json.dumps(profile)}"

        self.alter(change)
        if capability:
            self.root(capability)

    def tmpfs(self, path, options):
        """Later options override earlier ones."""
        self.alter(
            lambda _, host: host["Tmpfs"].update(
                {path: f"{host['Tmpfs'].get(path, 'rw')},{options}"}
            )
        )

    def ulimit(self, name, most):
        def change(_, host):
            next(u for u in host["Ulimits"] if u["Name"] == name).update(Soft=most, Hard=most)

        self.alter(change)

    def mount(self, source, target, mode="ro"):
        self.alter(lambda _, host: host["Tmpfs"].pop(target, None))
        self.host(Binds=[f"{source}:{target}:{mode}"])

    def share_folder(self, target):
        (shared := self.folder / "shared").mkdir()
        shared.chmod(0o777)
        self.mount(shared, target, "rw")

    def dummy_socket(self):
        sock = self.stack.enter_context(socket.socket(socket.AF_UNIX))
        sock.bind(str(self.folder / "socket"))
        return sock

    def guest(self, module, statement):
        """Runs `statement` in the guest before it starts, with one of its modules imported."""
        code = (
            f"import os, sys; at_start = set(sys.modules); sys.path.insert(0, {layout.GUEST!r})\n"
            "from _frozen_importlib_external import SourceFileLoader\n"
            "__loader__ = SourceFileLoader('__main__', '')\n"  # The worker expects a script's.
            f"from {layout.PACKAGE} import {module}, start\n{statement}\nstart.main(at_start)"
        )
        self.alter(lambda container, _: container.update(Entrypoint=["python3", "-c", code]))

    def container(self, argv, **host):
        api = self.trial.api
        made = api.create_container_from_config(
            {
                "Image": PYTHON.image,
                "Cmd": argv,
                "HostConfig": {"NetworkMode": "none", "CapDrop": ["ALL"], **host},
            }
        )["Id"]
        self.stack.callback(strays.remove, api, made)
        api.start(made)
        return made

    def share_network(self):
        """Puts cells and listeners into one namespace, as `--network host` would."""
        door = self.dummy_socket()
        (self.folder / "socket").chmod(0o666)
        door.listen()
        door.settimeout(60)
        holder = self.container(
            ["python3", "-c", Path(__file__).with_name("namespace.py").read_text()],
            Binds=[f"{self.folder / 'socket'}:/test/socket"],
            CapAdd=["NET_ADMIN"],
            Sysctls={"net.ipv6.conf.all.disable_ipv6": "0"},
        )
        line = self.stack.enter_context(door.accept()[0])

        def socket_there(family, kind):
            line.sendall(bytes([family, kind]))
            return socket.socket(fileno=socket.recv_fds(line, 1, 1)[1][0])

        self.patch(listeners, "_open", socket_there)
        self.alter(lambda container, _: container.update(NetworkDisabled=False))
        self.host(NetworkMode=f"container:{holder}", Sysctls={}, Dns=[], DnsSearch=[])
        self.guest("network", "network.serve_names = lambda loop: None")  # Port 53 is shared now.

    def rule(self, allow, **keys):
        rule = {"allow": allow, "private": True, **keys}
        self.config["tools"]["with_egress"]["egress"].insert(0, rule)
