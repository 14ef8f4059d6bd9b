"""An overlay of deploy/kubernetes, applied as docs/deploy.md says, on the test cluster."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import trustme

from gatecell import Client, Tls
from tests.cluster.namespace import load_python
from tests.deploy.operating import DEPLOY, ROOT, attempt, await_answer, read_yaml, run
from tests.harness import ASK
from tests.services.postgres import PostgresServer
from tests.services.s3 import S3Server

CLUSTER = ROOT / "scripts/cluster"
NODE = "10.200.0.1"
ACCOUNT = "system:serviceaccount:gatecell:gatecell"
MODEST = {
    "op": "replace",
    "path": "/spec/template/spec/containers/0/resources/requests/cpu",
    "value": "50m",
}
"""Four servers and their cells have to fit on two cores."""


def kubectl(*words: object, namespace: str = "gatecell", **options: object) -> str:
    return run("kubectl", "--namespace", namespace, *words, **options)


def pods(namespace: str) -> list[dict]:
    return json.loads(kubectl("get", "pods", "--output=json", namespace=namespace))["items"]


class Installation:
    def __init__(self, overlay: str, image: str, folder: Path, cleanup: ExitStack) -> None:
        self.overlay, self.image, self.folder, self._cleanup = overlay, image, folder, cleanup
        self.metrics_token = os.urandom(16).hex()
        (self._settings,) = read_yaml(DEPLOY / "kubernetes" / overlay / "gatecell.yaml")
        # The node has no registry in reach, and few cores.
        del self._settings["kubernetes"]["registry"]
        self._settings["profiles"]["python"]["warm"] = 1
        self._settings["tools"]["ask"] = ASK
        self._settings["callers"]["agent"]["tools"].append("ask")

    def install(self) -> None:
        secrets = {"gatecell-secrets": {"METRICS_TOKEN": self.metrics_token}}
        if self.overlay == "fleet":
            secrets["gatecell-store"] = self._start_services()
        (self.folder / "gatecell.yaml").write_text(json.dumps(self._settings))
        load_python()
        self._write_kustomization()
        self._cleanup.callback(
            run, "kubectl", "delete", "--kustomize", self.folder, "--timeout=300s"
        )
        self._cleanup.callback(self._report)
        run("kubectl", "apply", "--warnings-as-errors", "--kustomize", self.folder)
        for name, entries in secrets.items():
            literals = (f"--from-literal={key}={value}" for key, value in entries.items())
            kubectl("create", "secret", "generic", name, *literals)
        self.host = kubectl("get", "service/gatecell", "--output=jsonpath={.spec.clusterIP}")
        self._certify()
        self.await_rollout()
        self.agent, self.admin = self._client("agent", "caller"), self._client("root", "admin")
        await_answer(self.agent, self.admin)

    def await_rollout(self) -> None:
        kubectl("rollout", "status", "deployment/gatecell", "--timeout=300s")

    def gatecell(self, *words: str) -> str:
        return kubectl("exec", "deployment/gatecell", "--", "gatecell", *words)

    def _client(self, name: str, role: str) -> Client:
        key = self.gatecell("keys", "create", name, "--role", role)
        client = Client(f"{self.host}:7411", api_key=key, tls=Tls(self.folder / "ca.pem"))
        return self._cleanup.enter_context(client)

    def _start_services(self) -> dict[str, str]:
        postgres = self._cleanup.enter_context(PostgresServer(NODE))
        s3 = self._cleanup.enter_context(S3Server(NODE))
        self._settings["store"]["blobs"].update(bucket=s3.bucket()["bucket"], endpoint=s3.endpoint)
        return {
            "postgres": postgres.database(),
            "key": os.urandom(32).hex(),
            "s3-id": s3.key_id,
            "s3-secret": s3.secret,
        }

    def _write_kustomization(self) -> None:
        name, tag = self.image.split(":")
        config = {"name": "gatecell", "namespace": "gatecell", "files": ["gatecell.yaml"]}
        resources = [os.path.relpath(DEPLOY / "kubernetes" / self.overlay, self.folder)]
        if self.overlay == "single":
            resources.append(self._write_volume())
        kustomization = {
            "resources": resources,
            "images": [{"name": "gatecell.invalid/server", "newName": name, "newTag": tag}],
            "configMapGenerator": [config | {"behavior": "replace"}],
            "patches": [{"target": {"kind": "Deployment"}, "patch": json.dumps([MODEST])}],
        }
        (self.folder / "kustomization.yaml").write_text(json.dumps(kustomization))

    def _write_volume(self) -> str:
        """The node has no storage class to make one."""
        (self.folder / "disk").mkdir()
        anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        volume = {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": "gatecell-state"},
            "spec": {
                "capacity": {"storage": "20Gi"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": str(self.folder / "disk")},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
            },
        }
        (self.folder / "volume.json").write_text(json.dumps(volume))
        return "volume.json"

    def _certify(self) -> None:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        pem = self.folder / "server.pem"
        issued = authority.issue_cert(self.host)
        issued.cert_chain_pems[0].write_to_path(pem)
        issued.private_key_pem.write_to_path(pem.with_suffix(".key"))
        files = [f"--cert={pem}", f"--key={pem.with_suffix('.key')}"]
        kubectl("create", "secret", "tls", "gatecell-tls", *files)

    def _report(self) -> None:
        """pytest shows this if something failed."""
        print(attempt("kubectl", "get", "pods", "--all-namespaces").stdout)
        servers = ["--namespace=gatecell", "--selector=app.kubernetes.io/name=gatecell"]
        print(attempt("kubectl", "logs", *servers, "--tail=20", "--prefix").stdout)
