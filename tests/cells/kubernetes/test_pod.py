"""A pod's settings, and what is made of a cluster's answers. No cluster is needed."""

import json
from copy import deepcopy
from dataclasses import replace
from datetime import datetime

import pytest

from gatecell.cells import CellFailed, inside
from gatecell.cells.kubernetes import mutation, names, pod, policies, status
from gatecell.cells.kubernetes.backend import unseen
from gatecell.cells.kubernetes.greeting import Greeting
from gatecell.config.base import Mistake
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile
from gatecell.units import MIB
from tests.cells.harness import PYTHON

SPEC = unseen(Kubernetes(), PYTHON)
LABELS = {pod.ROLE: pod.CELL}
FACTS = {
    "guest": inside.guest_version(),
    "image": "",
    "reached": 0,
    "gvisor": 0,
    "memory": 512 * MIB,
    "cpus": "100000/100000",
    "swapless": 1,
    "pids": 1,
    "disks": f"{256 * MIB},{128 * MIB},{64 * MIB}",
    "filtered": 1,
    "writable": "",
}
DENY = {"metadata": {"name": "deny"}, "spec": {"policyTypes": ["Ingress", "Egress"]}}
NOON = "2030-01-01T12:00:00Z"


def manifest(spec=SPEC, **settings):
    return pod.manifest(spec, Kubernetes(**settings), LABELS, 1_900_000_000, ("::1", 1), 60)


def faults(**changed):
    line = " ".join(f"{key}={value}" for key, value in (FACTS | changed).items())
    return list(Greeting.read(line.encode()).faults(SPEC))


def ended(code, reason="Error", phase="Failed", about=(), **more):
    state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": NOON}}
    return {
        "metadata": {"creationTimestamp": "2030-01-01T11:00:00Z", **dict(about)},
        "status": {"phase": phase, "containerStatuses": [{"state": state}], **more},
    }


def test_every_container_is_unprivileged_and_has_only_memory_to_write_to():
    spec = manifest()["spec"]
    assert (spec["automountServiceAccountToken"], spec["restartPolicy"]) == (False, "Never")
    assert {volume["emptyDir"]["medium"] for volume in spec["volumes"]} == {"Memory"}
    for container in (*spec["initContainers"], *spec["containers"]):
        walls, caps = container["securityContext"], container["resources"]
        assert (walls["runAsUser"], walls["capabilities"]) == (1_900_000_000, {"drop": ["ALL"]})
        assert (walls["readOnlyRootFilesystem"], walls["allowPrivilegeEscalation"]) == (True, False)
        assert walls["seccompProfile"]["type"] == "Localhost"
        assert caps["limits"]["memory"] == caps["requests"]["memory"] == str(512 * MIB)


def test_nodes_pull_only_from_a_named_registry_and_look_a_tag_up_afresh():
    def policy(image, **settings):
        spec = replace(SPEC, image=replace(SPEC.image, with_guest=image))
        return manifest(spec, **settings)["spec"]["containers"][0]["imagePullPolicy"]

    registry = {"registry": "registry.example.com"}
    found = policy("a:b"), policy("a:b", **registry), policy("a@sha256:0", **registry)
    assert found == ("Never", "Always", "IfNotPresent")


def test_an_images_name_follows_its_packages_and_the_guest(monkeypatch):
    def name(**more):
        return names.image(Kubernetes(), Profile(image="example.com:1/a/b:c@sha256:00", **more))

    found = {name(), name(warm=9), name(packages={"pip": ["scipy"]})}
    monkeypatch.setattr(inside, "guest_version", lambda: "another")
    assert len(found | {name()}) == 3
    assert name().startswith("gatecell.invalid/cell:example-com-1-a-b-c-")


def test_what_a_cluster_cannot_honour_is_a_mistake(tmp_path):
    with pytest.raises(Mistake, match="RuntimeClass"):
        unseen(Kubernetes(), Profile(image="a", runtime="runsc"))
    rule = {"names": ["mount"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_SYS_ADMIN"]}}
    (tmp_path / "own").write_text(json.dumps({"defaultAction": "x", "syscalls": [rule]}))
    with pytest.raises(Mistake, match="ignores `includes`"):
        unseen(Kubernetes(), Profile(image="a", seccomp=tmp_path / "own"))
    with pytest.raises(ValueError, match="the registry's host"):
        Kubernetes(registry="team")


def test_scheduling_and_respelling_are_no_mutation():
    admitted = manifest()
    admitted["spec"] |= {"priority": 0, "tolerations": [{"key": "a"}], "serviceAccountName": "b"}
    admitted["spec"]["containers"][0]["resources"] = {
        "limits": {"cpu": "1", "memory": "512Mi", "ephemeral-storage": "1Gi"},
        "requests": {"cpu": "125m", "memory": "512Mi"},
    }
    assert mutation.changes(manifest(), admitted) == []


@pytest.mark.parametrize(
    ("path", "value", "place"),
    [
        ("spec.hostNetwork", True, "spec.hostNetwork"),
        ("spec.automountServiceAccountToken", None, "spec.automountServiceAccountToken"),
        ("spec.initContainers", [{}, {}], "spec.initContainers"),
        ("spec.containers.0.envFrom", [{}], "spec.containers[0].envFrom"),
        ("spec.containers.0.resources.requests.memory", "1Mi", "requests.memory"),
        ("spec.containers.0.securityContext.runAsUser", 1000, "runAsUser"),
        ("spec.volumes.0.image", {"reference": "other"}, "spec.volumes[0].image"),
        ("metadata.labels", {}, "the label gatecell.role"),
        ("metadata.annotations", {"k8s.v1.cni.cncf.io/networks": "a"}, "cncf.io/networks"),
    ],
)
def test_any_other_change_is_named(path, value, place):
    holder = admitted = json.loads(json.dumps(manifest()))
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        holder = holder[key]
    holder[last] = value
    (found,) = mutation.changes(manifest(), admitted)
    assert found.endswith(place)


@pytest.mark.parametrize(
    ("changed", "fault"),
    [
        ({"image": "sha256:other"}, "its image is sha256:other"),
        ({"reached": 1}, "a way out"),
        ({"gvisor": 1}, "not run under runc"),
        ({"memory": "max"}, "no memory limit"),
        ({"memory": 513 * MIB}, "no memory limit"),
        ({"cpus": "max/100000"}, "no CPU limit"),
        ({"cpus": "-1/100000"}, "no CPU limit"),
        ({"cpus": "/"}, "no CPU limit"),
        ({"swapless": 0}, "may swap"),
        ({"pids": 0}, "no pids limit"),
        ({"disks": f"1,1,{65 * MIB}"}, "no disk limit"),
        ({"filtered": 0}, "no seccomp filter"),
        ({"writable": "/data"}, "can write to /data"),
    ],
)
def test_a_wall_that_the_guest_does_not_find_is_named(changed, fault):
    (found,) = faults(**changed)
    assert (fault in found, faults()) == (True, [])


def test_a_quota_that_systemd_has_rounded_up_is_a_cpu_limit():
    def faults_under(quota):
        facts = {key: str(value) for key, value in FACTS.items()} | {"cpus": f"{quota}/100000"}
        return len(list(Greeting(facts).faults(replace(SPEC, cpus=0.125))))

    assert (faults_under(13_000), faults_under(14_000)) == (0, 1)


def test_another_guest_or_program_is_refused():
    for line in (b"guest=0123", b"hello \xff"):
        with pytest.raises(CellFailed, match="another version"):
            Greeting.read(line)


@pytest.mark.parametrize(
    ("selector", "selects"),
    [
        ({}, True),
        ({"matchLabels": {pod.ROLE: "control"}}, False),
        ({"matchExpressions": [{"key": pod.ROLE, "operator": "In", "values": ["cell"]}]}, True),
        ({"matchExpressions": [{"key": "other", "operator": "NotIn", "values": ["a"]}]}, True),
        ({"matchExpressions": [{"key": "other", "operator": "Exists"}]}, False),
        ({"matchExpressions": [{"key": pod.ROLE, "operator": "DoesNotExist"}]}, False),
    ],
)
def test_a_policy_counts_only_if_it_selects_cells(selector, selects):
    chosen = deepcopy(DENY)
    chosen["spec"]["podSelector"] = selector
    assert (policies.fault([chosen], LABELS) is None) == selects
    chosen["spec"]["ingress"] = [{}]
    assert (policies.fault([DENY, chosen], LABELS) is not None) == selects


def test_only_the_kernels_kill_is_a_memory_kill():
    by_the_kernel = [ended(137, "OOMKilled"), ended(137)]
    evicted = ended(137, conditions=[{"type": "DisruptionTarget"}])
    overdue = ended(137)
    overdue["status"]["reason"] = "DeadlineExceeded"
    others = [ended(1), ended(137, about={"deletionTimestamp": NOON}), evicted, overdue]
    assert [status.ran_out_of_memory(each) for each in by_the_kernel] == [True] * 2
    assert [status.ran_out_of_memory(each) for each in others] == [False] * 4


def test_a_pod_is_abandoned_only_once_no_live_server_can_want_it():
    noon = datetime.fromisoformat(NOON).timestamp()

    def after(seconds):
        phases = ("Running", "Pending", "Failed", "Succeeded")
        return [p for p in phases if status.is_abandoned(ended(0, phase=p), noon + seconds)]

    assert after(1) == ["Succeeded"]
    assert after(status.TIME_TO_START) == ["Failed", "Succeeded"]
    assert after(86400) == ["Pending", "Failed", "Succeeded"]
