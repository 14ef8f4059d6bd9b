#!/usr/bin/python3 -IS
"""Stands in for a CNI that enforces NetworkPolicy, by turning the policies into nftables rules.

As a CNI plugin it rewrites the rules before each pod starts. With `on` or `off` it switches
enforcement; `on` also brings a changed policy to pods that already run. Ports must be numbers.
"""

import fcntl
import http.client
import json
import os
import ssl
import subprocess
import sys
from pathlib import Path

ADDRESSES = Path("/run/network-policy")
ENFORCING = Path("/run/network-policy.on")
CLEAR = "table inet pods\ndelete table inet pods\n"

# The node may always reach its pods, so there is no output hook.
TABLE = """
table inet pods {
    chain leaving { ct state established,related accept; iifname cni0 meta nfproto ipv6 drop; %s }
    chain arriving { ct state established,related accept; %s }
    chain to_node { type filter hook input priority 0; jump leaving; }
    chain from_pod { type filter hook forward priority 0; jump leaving; }
    chain to_pod { type filter hook forward priority 1; jump arriving; }
}
"""


def fetch(*paths):
    state = Path(os.environ["GATECELL_CLUSTER"])
    token = (state / "tokens.csv").read_text().partition(",")[0]
    trust = ssl.create_default_context(cafile=state / "cert.pem")
    api = http.client.HTTPSConnection("10.200.0.1", 6443, context=trust, timeout=30)
    for path in paths:
        api.request("GET", path, headers={"Authorization": f"Bearer {token}"})
        yield json.load(api.getresponse())["items"]


def selects(selector, metadata):
    labels = metadata.get("labels", {})
    for term in selector.get("matchExpressions", []):
        key, operator = term["key"], term["operator"]
        found = labels.get(key) in term["values"] if "In" in operator else key in labels
        if found == ("Not" in operator):
            return False
    return selector.get("matchLabels", {}).items() <= labels.items()


def peer_matches(peer, side, home, pods, namespaces):
    if block := peer.get("ipBlock"):
        if ":" in block["cidr"]:
            return []
        holes = "".join(f" ip {side} != {hole}" for hole in block.get("except", []))
        return [f"ip {side} {block['cidr']}{holes}"]
    homes = [home]
    if "namespaceSelector" in peer:
        homes = [each["name"] for each in namespaces if selects(peer["namespaceSelector"], each)]
    return [
        f"ip {side} {address}"
        for address, pod in pods.items()
        if pod["namespace"] in homes and selects(peer.get("podSelector", {}), pod)
    ]


def port_match(port):
    protocol = port["protocol"].lower()
    if "port" not in port:
        return f"meta l4proto {protocol}"
    return f"{protocol} dport {port['port']:d}" + (
        f"-{port['endPort']}" if "endPort" in port else ""
    )


def chain(direction, policies, pods, namespaces):
    own, other, key = (
        ("saddr", "daddr", "to") if direction == "Egress" else ("daddr", "saddr", "from")
    )
    allowed, isolated = [], set()
    for policy in policies:
        home, spec = policy["metadata"]["namespace"], policy["spec"]
        if direction not in spec["policyTypes"]:
            continue
        chosen = peer_matches({"podSelector": spec["podSelector"]}, own, home, pods, namespaces)
        isolated.update(chosen)
        for rule in spec.get(direction.lower(), []):
            peers = [""]
            if rule.get(key):
                peers = [
                    m for p in rule[key] for m in peer_matches(p, other, home, pods, namespaces)
                ]
            ports = [port_match(port) for port in rule.get("ports", [])] or [""]
            allowed += [f"{a} {b} {c} accept;" for a in chosen for b in peers for c in ports]
    return " ".join([*allowed, *(f"{pod} drop;" for pod in isolated)])


def rules():
    policies, pods, namespaces = fetch(
        "/apis/networking.k8s.io/v1/networkpolicies", "/api/v1/pods", "/api/v1/namespaces"
    )
    by_uid = {pod["metadata"]["uid"]: pod["metadata"] for pod in pods}
    uids = {file.name: file.read_text() for file in ADDRESSES.iterdir()}
    placed = {address: by_uid[uid] for address, uid in uids.items() if uid in by_uid}
    homes = [namespace["metadata"] for namespace in namespaces]
    ignored = {home["name"] for home in homes if "unenforced" in home["labels"]}
    policies = [policy for policy in policies if policy["metadata"]["namespace"] not in ignored]
    return TABLE % tuple(chain(way, policies, placed, homes) for way in ("Egress", "Ingress"))


def apply():
    ruleset = CLEAR + (rules() if ENFORCING.exists() else "")
    subprocess.run(["nft", "-f", "-"], input=ruleset, text=True, check=True)


def main():
    ADDRESSES.mkdir(exist_ok=True)
    command = os.environ.get("CNI_COMMAND") or sys.argv[1]
    if command == "VERSION":
        print(json.dumps({"cniVersion": "0.4.0", "supportedVersions": ["0.4.0"]}))
    if command not in ("ADD", "on", "off"):
        return
    fcntl.flock(os.open(ADDRESSES, os.O_RDONLY), fcntl.LOCK_EX)
    if command == "ADD":
        result = json.load(sys.stdin)["prevResult"]
        arguments = dict(pair.split("=", 1) for pair in os.environ["CNI_ARGS"].split(";"))
        address = result["ips"][0]["address"].partition("/")[0]
        (ADDRESSES / address).write_text(arguments["K8S_POD_UID"])
        print(json.dumps(result))
    elif command == "on":
        ENFORCING.touch()
    else:
        ENFORCING.unlink(missing_ok=True)
    apply()


main()
