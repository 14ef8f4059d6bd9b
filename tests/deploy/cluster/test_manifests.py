"""deploy/kubernetes, applied for real. Run under `scripts/cluster run`."""

import json
import os
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx
import pytest

from gatecell import Result
from gatecell.cells import seccomp
from gatecell.cells.kubernetes.names import seccomp_profile
from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import Disconnected, RetryLater
from gatecell.verify.checks import checks_for
from tests.deploy.cluster.installation import ACCOUNT, CLUSTER, Installation, kubectl, pods
from tests.deploy.operating import IMAGE, attempt, check_that_work_outlives, run
from tests.harness import at_once, eventually

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def loaded() -> str:
    """scripts/test-cluster builds the image, since no package is in reach from here."""
    assert "GATECELL_CLUSTER" in os.environ, "run these tests with `make test-cluster`"
    run(CLUSTER, "load", IMAGE)
    return IMAGE


@pytest.fixture(scope="class")
def site(request, loaded: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Installation]:
    overlay = request.cls.overlay
    with ExitStack() as cleanup:
        site = Installation(overlay, loaded, tmp_path_factory.mktemp(overlay), cleanup)
        site.install()
        yield site


def rights(account: str, namespace: str) -> set[tuple[str, str]]:
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    }
    words = ["create", "--as", account, "--validate=false", "--output=json", "--filename=-"]
    rules = json.loads(kubectl(*words, input=json.dumps(review)))["status"]["resourceRules"]
    return {(what, verb) for rule in rules for what in rule["resources"] for verb in rule["verbs"]}


def try_pod(site: Installation, *, memory: str = "64Mi", **spec: object) -> str:
    """What the cluster says against a pod that the server's account would make among the cells."""
    container = {
        "name": "main",
        "image": site.image,
        "resources": {"limits": {"cpu": "1", "memory": memory}},
        "securityContext": {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "trial", "namespace": "gatecell-cells"},
        "spec": {"containers": [container], **spec},
    }
    words = ["kubectl", "create", "--as", ACCOUNT, "--dry-run=server", "--filename=-"]
    return attempt(*words, input=json.dumps(pod)).stderr


def names(namespace: str) -> set[str]:
    return {pod["metadata"]["name"] for pod in pods(namespace)}


class Either:
    def test_a_call_through_the_service_runs_in_a_pod(self, site: Installation):
        ready = names("gatecell-cells")
        result = site.agent.execute("run_python", {"code": "print(1 + 1)"})
        assert (result.outcome, result.stdout) == ("ok", "2\n"), result
        assert result.cell_id.partition(".")[0] in ready

    def test_metrics_need_the_token(self, site: Installation):
        trust = ssl.create_default_context(cafile=site.folder / "ca.pem")
        with httpx.Client(base_url=f"https://{site.host}:7412", verify=trust) as web:
            assert web.get("/metrics").status_code == 401
            scraped = web.get("/metrics", headers={"Authorization": f"Bearer {site.metrics_token}"})
        assert "gatecell_engine_up 1" in scraped.text

    def test_a_rollout_keeps_files_and_approvals_and_answers_calls_that_are_resent(self, site):
        def call(key: str) -> Result | None:
            command = {"command": f"sleep 1; echo {key}"}
            with suppress(Disconnected, RetryLater):
                return site.agent.execute("run_shell", command, idempotency_key=key)

        def restart() -> None:
            servers, cells, results = names("gatecell"), names("gatecell-cells"), []
            kubectl("rollout", "restart", "deployment/gatecell")
            while servers & names("gatecell"):
                results.append(eventually(partial(call, f"call-{len(results)}"), 120))
            assert {result.outcome for result in results} == {"ok"}
            site.await_rollout()
            eventually(lambda: not cells & names("gatecell-cells"), 60)

        check_that_work_outlives(restart, site.agent, site.admin)
        site.gatecell("audit", "verify")


class TestSingle(Either):
    overlay = "single"

    def test_the_server_s_own_log_on_the_node_holds_nothing_of_a_call(self, site: Installation):
        canary = os.urandom(16).hex()
        result = site.agent.execute("run_shell", {"command": f"echo {canary}; ls {canary}"})
        assert canary in result.stderr
        eventually(lambda: result.call_id in kubectl("logs", "deployment/gatecell"))
        assert canary not in kubectl("logs", "deployment/gatecell")

    def test_the_daemon_set_writes_the_file_that_pods_name(self, site: Installation):
        """Other tests put it on the node as well, so running cells do not show this."""
        nodes = partial(kubectl, namespace="gatecell-nodes")
        nodes("rollout", "status", "daemonset/seccomp", "--timeout=60s")
        written = Path(nodes("logs", "daemonset/seccomp", "--container=install").strip())
        spec = pods("gatecell-nodes")[0]["spec"]
        (mount,), (volume,) = spec["initContainers"][0]["volumeMounts"], spec["volumes"]
        on_the_node = volume["hostPath"]["path"] / written.relative_to(mount["mountPath"])
        assert on_the_node == Path("/var/lib/kubelet/seccomp", seccomp_profile(seccomp.ours()))

    def test_a_burst_fits_in_the_quota(self, site: Installation):
        def call(n: int) -> str:
            return site.agent.execute("run_shell", {"command": f"echo {n}"}).stdout

        assert at_once(call, range(20), threads=20) == [f"{n}\n" for n in range(20)]

    def test_the_account_has_no_right_but_those_over_cells(self, site: Installation):
        def granted(namespace: str) -> set[tuple[str, str]]:
            anyone = rights("system:serviceaccount:default:default", namespace)
            return rights(ACCOUNT, namespace) - anyone

        assert granted("gatecell-cells") == {
            *(("pods", verb) for verb in ("create", "list", "watch", "delete", "deletecollection")),
            ("pods/exec", "get"),
            ("pods/exec", "create"),
            ("pods/log", "get"),
            ("networkpolicies", "list"),
        }
        for namespace in ("gatecell", "gatecell-nodes", "default", "kube-system"):
            assert not granted(namespace)

    def test_the_account_can_start_only_a_restricted_pod_within_the_quota(self, site: Installation):
        assert try_pod(site) == ""
        assert "violates PodSecurity" in try_pod(site, hostNetwork=True)
        assert "exceeded quota" in try_pod(site, memory="100Gi")

    def test_only_a_labelled_namespace_reaches_the_service(self, site: Installation):
        def reaches(pod: str) -> bool:
            code = f"import socket; socket.create_connection(('{site.host}', 7411), 3)"
            start = ["run", pod, f"--image={site.image}", "--restart=Never", "--command"]
            kubectl(*start, "--", "python", "-c", code, namespace="agents")

            def ending() -> str | None:
                (found,) = [each for each in pods("agents") if each["metadata"]["name"] == pod]
                return (phase := found["status"]["phase"]) in ("Succeeded", "Failed") and phase

            return eventually(ending, 90) == "Succeeded"

        kubectl("create", "namespace", "agents")
        try:
            kubectl("wait", "--for=create", "serviceaccount/default", namespace="agents")
            assert not reaches("before")
            kubectl("label", "namespace", "agents", "gatecell.client=true")
            assert reaches("after")
        finally:
            kubectl("delete", "namespace", "agents", "--wait=false")

    def test_verify_passes_with_the_server_s_own_rights(self, site: Installation):
        def servers() -> set[str]:
            return {pod["metadata"]["labels"]["gatecell.boot"] for pod in pods("gatecell-cells")}

        before = servers()
        (report,) = json.loads(site.gatecell("verify", "--json"))["profiles"]
        assert [check for check in report["checks"] if check["verdict"] != "pass"] == []
        assert (len(report["checks"]), servers()) == (len(checks_for(Kubernetes())), before)


class TestFleet(Either):
    overlay = "fleet"

    def test_only_one_server_at_a_time_can_be_evicted(self, site: Installation):
        def evict(pod: str) -> str:
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
            path = f"/api/v1/namespaces/gatecell/pods/{pod}/eviction"
            words = ["kubectl", "create", "--raw", path, "--filename=-"]
            return attempt(*words, input=json.dumps(eviction)).stderr

        kubectl("wait", "pdb/gatecell", "--for=jsonpath={.status.disruptionsAllowed}=1")
        first, second, _ = names("gatecell")
        assert evict(first) == ""
        assert "disruption budget" in evict(second)
