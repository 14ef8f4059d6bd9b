"""What a server needs of a cluster, as far as that shows without starting a pod."""

from collections.abc import Mapping
from typing import NamedTuple

from gatecell.cells.kubernetes import mutation, names, pod, policies
from gatecell.cells.kubernetes.api import Api, Refused
from gatecell.cells.kubernetes.backend import unseen
from gatecell.config.base import Mistake
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile

_RIGHTS = {
    "pods": ("create", "list", "watch", "delete", "deletecollection"),
    "pods/exec": ("get", "create"),
}
_LABELS = {pod.ROLE: pod.CELL}


class Line(NamedTuple):
    fine: bool
    topic: str
    text: str


async def survey(settings: Kubernetes, profiles: Mapping[str, Profile]) -> list[Line]:
    api = Api(settings)
    try:
        lines = [await _rights(api, settings), await _policy(api)]
        return lines + [await _admission(api, settings, *each) for each in profiles.items()]
    finally:
        await api.close()


async def _rights(api: Api, settings: Kubernetes) -> Line:
    place = f"the namespace {settings.namespace} at {api.server}"
    wanted = [(verb, resource) for resource, verbs in _RIGHTS.items() for verb in verbs]
    if missing := [" ".join(right) for right in wanted if not await api.may(*right)]:
        return Line(False, "cluster", f"In {place}, allow this account: {', '.join(missing)}.")
    return Line(True, "cluster", f"This account can run cells in {place}.")


async def _policy(api: Api) -> Line:
    try:
        fault = policies.fault(await api.policies(), _LABELS)
    except Refused as refusal:
        return Line(False, "network", str(refusal))
    if fault:
        return Line(False, "network", f"In the namespace, {fault}.")
    return Line(True, "network", "Policies deny cells everything. A server tests that they hold.")


async def _admission(api: Api, settings: Kubernetes, name: str, profile: Profile) -> Line:
    try:
        spec = unseen(settings, profile)
        sent = pod.manifest(spec, settings, _LABELS, pod.new_user(), ("", 0), deadline=1)
        changed = mutation.changes(sent, await api.create(sent, dryRun="All"))
    except (Mistake, Refused) as refusal:
        return Line(False, "pod", f"{name}: {refusal}")
    if changed:
        return Line(False, "pod", f"{name}: {mutation.complaint(changed)}.")
    needs = f"{spec.image.with_guest} and {names.seccomp_profile(spec.seccomp)}"
    return Line(True, "pod", f"{name}: its pod is admitted unchanged. Nodes need {needs}.")
