"""Whether the namespace's NetworkPolicies, as written, cut a pod off. No I/O.

Policies only add to each other, so a test against one listener would miss an opening for DNS.
"""

from collections.abc import Mapping, Sequence
from typing import Any


def fault(policies: Sequence[Mapping[str, Any]], labels: Mapping[str, str]) -> str | None:
    applied = [each for each in policies if _selects(each["spec"].get("podSelector") or {}, labels)]
    for way in ("Egress", "Ingress"):
        ruling = [each for each in applied if way in each["spec"]["policyTypes"]]
        if not ruling:
            return f"no NetworkPolicy denies cells all {way.lower()}: add one"
        for each in ruling:
            if each["spec"].get(way.lower()):
                name = each["metadata"]["name"]
                return f"the NetworkPolicy {name} allows cells some {way.lower()}: remove that rule"
    return None


def _selects(selector: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    def holds(test: Mapping[str, Any]) -> bool:
        value, operator = labels.get(test["key"]), test["operator"]
        found = value in test["values"] if operator in ("In", "NotIn") else value is not None
        return found == (operator in ("In", "Exists"))

    exact = (selector.get("matchLabels") or {}).items() <= labels.items()
    return exact and all(map(holds, selector.get("matchExpressions") or ()))
