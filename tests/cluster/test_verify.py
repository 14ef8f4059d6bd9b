"""Each check that is a pod's own can fail. tests/deploy/cluster sees them all pass."""

from gatecell.cells.kubernetes import greeting, network, pod
from gatecell.guest import handover, layout
from gatecell.verify.check import Verdict, select
from gatecell.verify.checks import checks_for, pods
from gatecell.verify.run import trying
from tests.cells.harness import PYTHON, quiet
from tests.verify.workshop import other_than

WITH_A_CONTROL = [
    *("files.no_host_mounts", "files.no_volumes", "files.no_engine_log"),
    *("network.no_network", "network.tcp", "network.udp", "neighbours.other_cells_ports"),
    *("resources.profile_caps", "resources.cpu", "resources.inodes", "neighbours.own_user"),
    *("privileges.nothing_granted", "credentials.no_service_account"),
]
# These would take a node with swap, and a privileged pod or a user namespace.
WITHOUT_A_CONTROL = ["resources.no_swap", "files.sysctls_read_only"]


async def test_checks_fail_without_their_protection(namespace, monkeypatch):
    own = sorted(check.name for group in pods.GROUPS for check in group)
    assert own == sorted(WITH_A_CONTROL + WITHOUT_A_CONTROL)
    usual = pod.manifest

    def careless(*arguments):
        made = usual(*arguments)
        if made["spec"]["activeDeadlineSeconds"]:
            _weaken(made["spec"])
        return made

    async def unchecked(_):
        pass

    monkeypatch.setattr(pod, "manifest", careless)
    monkeypatch.setattr(greeting.Greeting, "faults", lambda *_: ())
    monkeypatch.setattr(network.Network, "check", unchecked)
    namespace.kubectl("delete", "networkpolicy", "--all")
    async with trying("p", PYTHON, quiet, namespace.settings) as trial:
        checks = select(checks_for(namespace.settings), WITH_A_CONTROL)
        assert other_than(Verdict.FAIL, await trial.findings(checks)) == {}


def _weaken(spec):
    """Within what the `restricted` level allows."""
    cell = spec["containers"][0]
    _, _, _, _, *rest = cell["command"]
    # Its guest dials a closed port of its own, and first writes to the node's log.
    boot = " ".join([layout.BOOT, handover.CELL, "127.0.0.1", "1", *rest])
    cell["command"] = ["sh", "-c", f"echo kept; exec {boot}"]
    cell["resources"] = {"limits": {"memory": "1Gi"}, "requests": {"memory": "1Gi"}}
    cell["volumeMounts"].append({"name": "disk", "mountPath": "/run/secrets"})
    spec["volumes"].append({"name": "disk", "emptyDir": {}})
    for each in (cell, *spec["initContainers"]):
        each["securityContext"] |= {"runAsUser": 1_900_000_000}
        each["securityContext"]["capabilities"]["add"] = ["NET_BIND_SERVICE"]
