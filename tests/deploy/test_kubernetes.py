"""The manifests agree with the configs that they ship. tests/deploy/cluster applies them."""

from pathlib import PurePosixPath

import pytest

from gatecell.config.document import Document
from gatecell.config.root import Config
from gatecell.units import parse_size
from tests.deploy.operating import DEPLOY, read_yaml

FOLDER = DEPLOY / "kubernetes"
POD = read_yaml(FOLDER / "base/server.yaml")[0]["spec"]["template"]["spec"]


def shipped(overlay: str) -> Config:
    return Document(FOLDER / overlay / "gatecell.yaml").parse(Config)


@pytest.mark.parametrize("overlay", ["single", "fleet"])
def test_the_config_uses_the_pod_s_ports_mounts_and_grace(overlay: str):
    server, (container,) = shipped(overlay).server, POD["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"grpc": server.listen.port, "https": server.http.port}
    mounts = {PurePosixPath(mount["mountPath"]) for mount in container["volumeMounts"]}
    assert server.tls.cert.parent in mounts
    assert POD["terminationGracePeriodSeconds"] >= server.drain + 20


@pytest.mark.parametrize("overlay", ["single", "fleet"])
def test_the_control_pod_may_reach_the_probe_port_alone(overlay: str):
    settings = shipped(overlay).kubernetes
    rules = [
        rule
        for policy in read_yaml(FOLDER / "base/network.yaml")
        if policy["metadata"]["namespace"] == settings.namespace
        for rule in policy["spec"].get("egress", [])
    ]
    assert [{port["port"] for port in rule["ports"]} for rule in rules] == [{settings.probe_port}]


def test_the_servers_own_policy_never_keeps_a_cell_from_the_probe_port():
    policies = {each["metadata"]["name"]: each for each in read_yaml(FOLDER / "base/network.yaml")}
    open_to_all = [rule for rule in policies["servers"]["spec"]["ingress"] if "from" not in rule]
    ports = {port["port"] for rule in open_to_all for port in rule["ports"]}
    assert ports == {shipped("single").kubernetes.probe_port}


@pytest.mark.parametrize(
    ("overlay", "quota", "servers"),
    [("single", "base/quotas.yaml", 1), ("fleet", "fleet/quota.yaml", 4)],
)
def test_the_quota_holds_every_server_s_cells_twice(overlay: str, quota: str, servers: int):
    config, hard = shipped(overlay), read_yaml(FOLDER / quota)[0]["spec"]["hard"]
    pods, limits = servers * (2 * config.capacity.cells + 2), config.profiles["python"].limits
    assert int(hard["pods"]) >= pods
    assert int(hard["limits.cpu"]) >= pods * limits.cpus
    assert parse_size(hard["limits.memory"] + "B") >= pods * limits.memory
