"""What a server needs in order to start, checked one thing at a time."""

import asyncio
import errno
import os
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn

import docker

from gatecell.addresses import Address
from gatecell.calls import webhook
from gatecell.calls.service import compile_policy
from gatecell.cells import engine, images
from gatecell.cells.choice import require_kubernetes_extra
from gatecell.cells.docker.backend import unenforceable
from gatecell.cells.images.recipes import NAMESPACE
from gatecell.cells.images.transfer import inspect
from gatecell.config.document import Document
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.root import Config
from gatecell.config.server import Server
from gatecell.credentials.secrets import Vault
from gatecell.errors import GatecellError
from gatecell.store import folder
from gatecell.store.database import Store
from gatecell.units import format_size


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]
    topic: str
    text: str
    """What was found and, unless it is fine, the fix."""


def examine(file: Path, state: Path, listen: Address | None) -> Iterator[Finding]:
    """A failure skips only the checks that depend on it."""
    config = None
    try:
        document = Document(file)
        config = compile_policy(document).config
    except GatecellError as error:
        fix = "" if os.path.exists(file) else ". Run `gatecell init`, or name it with --config."
        yield Finding("FAIL", "config", f"{error}{fix}")
    else:
        counts = f"tools: {len(config.tools)}, callers: {len(config.callers)}"
        yield Finding("ok", "config", f"{file} is valid ({counts}).")
        yield from _secrets(document, config)
    if config and config.kubernetes:
        yield from _or_failure("cluster", _cluster(config.kubernetes, config))
    else:
        yield from _or_failure("engine", _engine(config))
    yield from _or_failure("state", _state(state))
    if config or listen:
        server = config.server if config else Server()
        for address in (listen or server.listen, *([server.http] if server.http else ())):
            yield from _or_failure("port", _port(server, address, state))


def _or_failure(topic: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except GatecellError as error:
        yield Finding("FAIL", topic, str(error))
    except OSError as error:
        yield Finding("FAIL", topic, f"{error}. Mend that, or name another in the options.")


def _secrets(document: Document, config: Config) -> Iterator[Finding]:
    for name, secret in config.secrets.items():
        try:
            with document.locating():
                Vault({name: secret}, _no_request)
                if config.approvals.webhook and config.approvals.webhook.secret == name:
                    webhook.signing_key(config)
        except GatecellError as error:
            yield Finding("FAIL", "secret", str(error))
        else:
            yield Finding("ok", "secret", f"{name} can be read.")


def _no_request(*_: Any) -> NoReturn:
    raise AssertionError("reading a secret makes no request")


def _engine(config: Config | None) -> Iterator[Finding]:
    with closing(engine.connect()) as api, engine.translated("describe itself"):
        info = api.info()
        yield Finding(
            "ok",
            "engine",
            f"Docker {info['ServerVersion']} at {engine.endpoint()}, with {info['NCPU']} CPUs"
            f" and {format_size(info['MemTotal'])}.",
        )
        missing = unenforceable(info)
        for wall in unenforceable({}):
            if wall in missing:
                fix = "See the warnings of `docker info`; a rootless engine needs cgroup v2."
                yield Finding("FAIL", "limits", f"The engine cannot enforce {wall}. {fix}")
            else:
                yield Finding("ok", "limits", f"The engine can enforce {wall}.")
        if config:
            yield from _images(api, config)


def _cluster(settings: Kubernetes, config: Config) -> Iterator[Finding]:
    require_kubernetes_extra()
    from gatecell.cells.kubernetes.survey import survey

    for fine, topic, text in asyncio.run(survey(settings, config.profiles)):
        yield Finding("ok" if fine else "FAIL", topic, text)


def _images(api: docker.APIClient, config: Config) -> Iterator[Finding]:
    ours = {image.name: image.state for image in images.listing(api)}
    for name in dict.fromkeys(profile.image for profile in config.profiles.values()):
        state = ours.get(name.removesuffix(":latest"))
        if state == "ready" or (state is None and inspect(api, name)):
            yield Finding("ok", "image", f"{name} is ready.")
        elif state:
            fix = "The server builds it as it starts, or run `gatecell images build` now."
            yield Finding("warn", "image", f"{name} is {state}. {fix}")
        elif name.startswith(NAMESPACE):
            yield Finding("FAIL", "image", f"{name} is not one of ours. Use {', '.join(ours)}.")
        else:
            fix = f"The server pulls it as it starts, or run `docker pull {name}` now."
            yield Finding("warn", "image", f"{name} is not on the engine. {fix}")


def _state(state: Path) -> Iterator[Finding]:
    nearest = next(path for path in (state, *state.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        fix = "Change its owner, or name another with --state."
        yield Finding("FAIL", "state", f"{nearest} is not a folder that this user can write. {fix}")
    elif nearest != state:
        yield Finding("ok", "state", f"{state} will be made on first use.")
    else:
        if (state / folder.DATABASE).exists():
            Store(state, create=False).close()
        if state.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield Finding("warn", "state", f"{state} is open to others. Run `chmod 700 {state}`.")
        else:
            yield Finding("ok", "state", f"{state} is private and can be written.")


def _port(server: Server, address: Address, state: Path) -> Iterator[Finding]:
    server.require_protection(address)
    try:
        _try_to_listen(address)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and folder.is_served(state):
            yield Finding("ok", "port", f"{address} is in use, and a server is running on {state}.")
        else:
            fix = "Choose another address with --listen, or under `server:`."
            yield Finding("FAIL", "port", f"{address}: {error.strerror or error}. {fix}")
    else:
        yield Finding("ok", "port", f"{address} is free.")


def _try_to_listen(address: Address) -> None:
    if address.port is not None:
        address.listen().close()
    elif address.answers():
        raise OSError(errno.EADDRINUSE, os.strerror(errno.EADDRINUSE))
    elif not os.access(Path(address.host).parent, os.W_OK):
        raise OSError("Its folder is missing or cannot be written")
