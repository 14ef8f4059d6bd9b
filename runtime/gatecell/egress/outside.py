"""What all sessions of one broker share in order to reach upstreams."""

from collections.abc import Container, Iterable, Mapping

import structlog

from gatecell.config.base import Mistake
from gatecell.config.egress import EgressRule, EgressSettings
from gatecell.config.secrets import Secret
from gatecell.credentials.secrets import Credential, SecretUnavailable, Vault
from gatecell.egress.messages import Headers
from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.routes import Dialer, Resolver, Router
from gatecell.egress.trust import Trust
from gatecell.egress.upstreams import IdleUpstreams, post_form

_log = structlog.get_logger()


class Outside:
    def __init__(
        self,
        settings: EgressSettings,
        secrets: Mapping[str, Secret],
        rules: Iterable[EgressRule],
        own_ports: Container[int],
        resolver: Resolver,
        dialer: Dialer,
    ) -> None:
        self._proxy_secret = name = settings.proxy.secret if settings.proxy else None
        if name and (name not in secrets or secrets[name].oauth2):
            problem = f"there is no `env:` or `file:` secret {name!r}: add it to `secrets`"
            raise Mistake(problem, "egress", "proxy", "secret")
        self.secrets = secrets
        self._told = {(rule.pattern.origin, rule.secret) for rule in rules if rule.secret}
        self.trust = Trust(settings.extra_cas)
        self.router = Router(settings, self.trust, own_ports, resolver, dialer, self._proxy_headers)
        self.vault = Vault(secrets, lambda *request: post_form(self.router, *request))
        self.idle = IdleUpstreams()

    def secrets_known_to(self, host: str) -> set[str]:
        """The names of the secrets that any tool may send to a host."""
        return {name for origin, name in self._told if origin.names(host)}

    async def credential(self, name: str, scopes: tuple[str, ...] = ()) -> Credential:
        try:
            return await self.vault.credential(name, scopes)
        except SecretUnavailable as error:
            _log.error("secret unavailable", secret=name, cause=str(error))
            problem = f"The secret {name} is unavailable; the server's log says why."
            raise Refused(Reason.SECRET_UNAVAILABLE, problem) from None

    async def _proxy_headers(self) -> Headers:
        if not self._proxy_secret:
            return []
        return [(b"Proxy-Authorization", (await self.credential(self._proxy_secret)).value)]
