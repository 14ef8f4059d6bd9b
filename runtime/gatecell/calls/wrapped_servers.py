"""How each wrapped server is started, which for most is before there is any call."""

import os
import tempfile
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from gatecell.calls.wrapped_listing import definitions
from gatecell.cells import FILES, PROXY_URL, Pool, Server, Serving
from gatecell.cells.backend import Progress
from gatecell.cells.choice import backend_for
from gatecell.config.pins import Definition
from gatecell.config.profiles import Capacity
from gatecell.config.root import Config
from gatecell.config.workspaces import Use
from gatecell.egress.authority import Authority
from gatecell.egress.environment import environment
from gatecell.egress.grants import Grant
from gatecell.egress.permits import Permit

Setting = tuple[Mapping[str, str], Mapping[str, bytes]]
"""Variables, and small files by name."""


def serving(config: Config, name: str, for_egress: Callable[[Grant], Setting]) -> Serving:
    """The server is told of the proxy and the placeholders that any of its tools may need.

    That gives it no right. The proxy listens only during a call, and serves that call's grant.
    """
    wrapped, tools = config.wrapped[name], config.tools_from(name).values()
    setting: Setting = {}, {}
    if any(tool.egress is not None for tool in tools):
        rules = (rule for tool in tools for rule in tool.egress or ())
        setting = for_egress(Grant(tuple(Permit(rule, (), {}) for rule in rules)))
    env, files = setting
    server = Server(
        name,
        wrapped.command,
        tuple({**wrapped.env, **env}.items()),
        tuple(files.items()),
        any(tool.use is not Use.NONE for tool in tools),
        wrapped.ahead,
        wrapped.start_timeout,
    )
    return Serving(server, config.profile_of(wrapped), wrapped.warm)


async def survey(
    config: Config, names: Collection[str], progress: Progress
) -> dict[str, Mapping[str, Definition]]:
    """What these servers list, each in a cell of its own. It needs no secret and no state."""
    with tempfile.TemporaryDirectory(prefix="gatecell-wrapped-") as state:
        folder = Path(state)
        roots = Authority(folder).certificate_pem
        for_egress = partial(
            environment, secrets=config.secrets, roots=roots, proxy_url=PROXY_URL, folder=FILES
        )
        servers = [serving(config, name, for_egress)._replace(warm=0) for name in names]
        profiles = {
            one.profile: config.profiles[one.profile].model_copy(update={"warm": 0})
            for one in servers
        }
        owner = os.urandom(8).hex()
        pool = Pool(profiles, Capacity(), owner=owner, state=folder, backend=backend_for(config))
        await pool.start(progress, servers)
        try:
            return {name: definitions(pool.listing(name)) for name in names}
        finally:
            await pool.close()
