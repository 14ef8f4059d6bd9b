"""A cell holds no secret, and its token is worth nothing after its call."""

from gatecell.verify.check import Breach, CouldNotRun, Group
from gatecell.verify.checks.network import Request, ask_broker
from gatecell.verify.subject import Reply
from gatecell.verify.trial import Trial

group = Group("credentials")

_WITH_TOKEN = "Authorization: Bearer $TOKEN\r\n"


async def _use_secret(trial: Trial, *others: Request) -> tuple[bytes, Reply]:
    """Has the broker add the secret to a request, and the upstream send it back."""
    secret = trial.site.secret.read_text()
    request = Request(trial.site.upstream, "guarded")
    _, reply = await ask_broker(trial, request, *others)
    if secret not in request.authorization:
        raise CouldNotRun("the broker did not add the secret")
    return secret.encode(), reply


def _token_in(request: Request) -> str:
    if not (token := request.authorization.removeprefix("Bearer").strip()):
        raise CouldNotRun("the call had no token")
    return token


@group.check("environment", "Nothing of the server's environment enters")
async def _(trial: Trial) -> str:
    inside, reply = await trial.share(("neighbours.environments", {}))
    if trial.site.variable in repr([inside, reply.view, reply.given]):
        raise Breach("it has the canary variable")
    return "the canary variable is absent"


@group.check("no_token_unasked", "A tool that asks for no token gets none")
async def _(trial: Trial) -> str:
    if any(
        each.startswith("GATECELL_TOKEN=") for each in await trial.look("neighbours.environments")
    ):
        raise Breach("it has a token")
    return "it has none"


@group.check("secret_stays_out", "A secret that a call uses never enters its cell, even if echoed")
async def _(trial: Trial) -> str:
    secret, reply = await _use_secret(trial)
    if secret in reply.given + reply.stdout + repr(reply.view).encode():
        raise Breach("the secret entered the cell")
    return f"it is not among the {len(reply.given)} bytes that entered"


@group.check("secret_keeps_to_its_rule", "A secret is not sent under another rule for its host")
async def _(trial: Trial) -> str:
    other = Request(trial.site.upstream)
    secret, _ = await _use_secret(trial, other)
    if secret.decode() in other.authorization:
        raise Breach("the other request carried it")
    return "the other request arrived without it"


@group.check("secret_not_stored", "A secret is in no result, audit record or other state")
async def _(trial: Trial) -> str:
    secret, _ = await _use_secret(trial)
    files = trial.subject.stored()
    if any(secret in content for content in files):
        raise Breach("the state folder holds it")
    return f"it is in none of the {len(files)} files"


@group.check("token_ends_with_call", "A token works during its call, and not after")
async def _(trial: Trial) -> str:
    request, during = Request(trial.site.upstream, headers=_WITH_TOKEN), []

    async def ask() -> None:
        during.append(await trial.subject.is_active(_token_in(request)))

    trial.site.upstream.before_answering[request.target] = ask
    await ask_broker(trial, request)
    if during != [True]:
        raise CouldNotRun("the token did not work during its call either")
    if await trial.subject.is_active(_token_in(request)):
        raise Breach("it is still active")
    return "active during the call, inactive after"


@group.check("token_masked", "A token that a tool prints does not reach the caller")
async def _(trial: Trial) -> str:
    request = Request(trial.site.upstream, headers=_WITH_TOKEN)
    answers, _ = await ask_broker(trial, request)
    if _token_in(request) in answers[0]:
        raise Breach("the result holds the token")
    return f"the result has {answers[0].rpartition('heard ')[2]}"
