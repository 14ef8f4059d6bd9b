"""From a tool's rules and a call's checked arguments to what that call may reach. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gatecell.config.base import Mistake
from gatecell.config.egress import EgressRule, Origin
from gatecell.config.secrets import Secret
from gatecell.egress.permits import ANY, Ask, Permit
from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.spelling import (
    Template,
    UnusableArgument,
    spell,
    spell_parameter,
    spell_segment,
)

__all__ = ["Allowlist", "Grant", "UnusableArgument", "fill_scopes", "spell"]

_LONGEST_HINT = 600


@dataclass(frozen=True, slots=True)
class Grant:
    """All that one call may reach. An empty grant refuses everything."""

    permits: tuple[Permit, ...] = ()

    def describe(self) -> tuple[str, ...]:
        """One line of printable ASCII for each permit, for reviewers and the audit log."""
        lines = []
        for permit in self.permits:
            rule = permit.rule
            secret = f" with secret {rule.secret}" if rule.secret else ""
            scopes = f" for {' '.join(rule.scopes)}" if rule.scopes else ""
            lines.append(f"{permit}{secret}{scopes}{' (private)' if rule.private else ''}")
        return tuple(lines)

    def entry(self, origin: Origin) -> Permit:
        """The permit that says how a CONNECT is served: the one closest to naming the host."""
        covering = [permit for permit in self.permits if permit.covers(origin.host, origin.port)]
        if not covering:
            raise self._refusal(Reason.HOST, f"{origin.endpoint} is not allowed.")
        return max(covering, key=lambda permit: len(permit.rule.pattern.origin.host.lstrip("*")))

    def check(self, ask: Ask) -> Permit:
        """The permit that allows a request; one with a secret goes first. Raises Refused."""
        permits = self._read_at(ask.origin)
        if not permits:
            if self.entry(ask.origin).rule.tunnel:
                raise Refused(Reason.NEEDS_TUNNEL, "This host is reached only by CONNECT.")
            raise self._refusal(Reason.HOST, f"{ask.origin.scheme}:// is not allowed here.")
        objections = []
        for permit in sorted(permits, key=lambda permit: not permit.rule.secret):
            if not (objection := permit.objection(ask)):
                return permit
            objections.append(objection)
        closest = max(objections)
        raise self._refusal(closest.reason, closest.message)

    def secrets(self, host: str | None = None) -> set[str]:
        """The names of the secrets that this call may send to a host, or to any."""
        return {
            permit.rule.secret
            for permit in self.permits
            if permit.rule.secret and (host is None or permit.rule.pattern.origin.names(host))
        }

    def _read_at(self, origin: Origin) -> list[Permit]:
        return [
            permit
            for permit in self.permits
            if permit.covers(origin.host, origin.port)
            and permit.rule.pattern.origin.scheme == origin.scheme
            and not permit.rule.tunnel
        ]

    def _refusal(self, reason: Reason, message: str) -> Refused:
        allowed = "; ".join(map(str, self.permits)) or "nothing"
        if len(allowed) > _LONGEST_HINT:
            allowed = allowed[:_LONGEST_HINT] + "..."
        return Refused(reason, f"{message} This call may reach: {allowed}")


class Allowlist:
    """A tool's rules, compiled once. A Mistake's place starts with the rule's position."""

    def __init__(self, rules: Sequence[EgressRule], secrets: Mapping[str, Secret]) -> None:
        for position, rule in enumerate(rules):
            try:
                _check_secret(rule, secrets)
                _check_agreement(rule, rules[:position])
            except Mistake as mistake:
                raise mistake.under(position) from None
        self._rules = tuple(map(_CompiledRule, rules))

    def build(self, arguments: Mapping[str, object]) -> Grant:
        """Raises UnusableArgument. A rule whose path needs an absent argument allows nothing."""
        return Grant(tuple(filter(None, (rule.fill(arguments) for rule in self._rules))))


def fill_scopes(scopes: Iterable[str], arguments: Mapping[str, object]) -> tuple[str, ...]:
    """A token's scopes for one call. Values are encoded as in a URL, so none can add a scope."""
    return tuple(filter(None, (Template(scope).fill(arguments) for scope in scopes)))


class _CompiledRule:
    def __init__(self, rule: EgressRule) -> None:
        self._rule = rule
        self._segments = [
            Template(text, str if text == ANY else spell_segment) for text in rule.pattern.segments
        ]
        self._query = {
            spell_parameter(name): Template(text, str if text == ANY else spell_parameter)
            for name, text in rule.pattern.query
        }

    def fill(self, arguments: Mapping[str, object]) -> Permit | None:
        segments = []
        for template in self._segments:
            if (segment := template.fill(arguments, in_path=True)) is None:
                return None
            segments.append(segment)
        query = {name: value.fill(arguments) or "" for name, value in self._query.items()}
        return Permit(self._rule, tuple(segments), query)


def _check_secret(rule: EgressRule, secrets: Mapping[str, Secret]) -> None:
    if not rule.secret:
        return
    if rule.secret not in secrets:
        known = f"use one of {', '.join(secrets)}, or " if secrets else ""
        raise Mistake(f"there is no secret {rule.secret!r}: {known}add it to `secrets`", "secret")
    if rule.scopes and not secrets[rule.secret].oauth2:
        raise Mistake(f"{rule.secret!r} is not an oauth2 secret: remove `scopes`", "scopes")


def _check_agreement(rule: EgressRule, earlier: Sequence[EgressRule]) -> None:
    """A CONNECT names only a host and port, so those must settle how it is served."""
    origin = rule.pattern.origin
    for other in earlier:
        same_place = other.pattern.origin.endpoint == origin.endpoint
        if same_place and (other.tunnel != rule.tunnel or other.pattern.origin != origin):
            raise Mistake(
                f"another rule reaches {origin.endpoint} in another way:"
                " give both the same scheme and the same `tunnel`",
                "allow",
            )
