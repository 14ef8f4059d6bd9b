"""A pod is a whole cell, or start-up says what it lacks."""

import asyncio
import base64
import json
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from gatecell.cells import Command, Script, Shell, engine, inside, seccomp
from gatecell.cells.kubernetes import backend, names, pod, status, stream
from gatecell.cells.kubernetes.api import Api
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile
from gatecell.outcomes import Limit
from tests.cells.harness import PYTHON, call, derived_image, eventually, printed, running, warmed
from tests.cluster.namespace import load

ONE = Profile(image=PYTHON.image, warm=1)
# The guest is then the kernel's choice, as every process is under cgroup v2.
TAKES_THE_GUEST = """
echo so far
cat /proc/1/oom_score_adj >/proc/self/oom_score_adj
exec dd if=/dev/zero of=big bs=4k
"""


async def test_a_memory_kill_of_the_whole_container_is_named(namespace, monkeypatch):
    asked, judge = [], status.ran_out_of_memory
    monkeypatch.setattr(status, "ran_out_of_memory", lambda it: asked.append(it) or judge(it))
    async with running(ONE, cluster=namespace.settings) as pool:
        ending = await call(pool, Shell(TAKES_THE_GUEST), {"memory": "32MiB"})
    assert (ending.limit, ending.stdout, len(asked)) == (Limit.MEMORY, b"so far\n", 1)


async def test_a_pod_that_is_deleted_under_a_call_is_not_a_memory_kill(namespace):
    async with running(ONE, cluster=namespace.settings) as pool:
        doomed = list(namespace.cells("--field-selector=status.phase=Running"))
        sleeping = asyncio.create_task(call(pool, Shell("sleep 60"), {"timeout": 30}))
        await asyncio.to_thread(namespace.kubectl, "delete", "pods", *doomed)
        ending = await sleeping
    assert (ending.limit, ending.exit_code, bool(ending.fault)) == (None, None, True)


async def test_a_quiet_call_lives_on_its_nodes_pongs_and_can_leave_no_core(namespace, monkeypatch):
    monkeypatch.setattr(stream, "_KEEP_ALIVE", 0.2)
    monkeypatch.setattr(stream, "_LONGEST_SILENCE", 4.0)
    code = "import resource as r, time; time.sleep(5); print(r.getrlimit(r.RLIMIT_CORE))"
    async with running(ONE, cluster=namespace.settings) as pool:
        assert await printed(pool, Script(code)) == "(1, 1)\n"


async def test_two_servers_that_draw_the_same_user_do_not_share_it(namespace, monkeypatch):
    async with running(ONE, cluster=namespace.settings):
        await eventually(lambda: len(namespace.pods()) == 3)
        taken = [int(name.partition("-")[2]) for name in namespace.pods()]
        draws, draw = taken * 2, pod.new_user
        monkeypatch.setattr(pod, "new_user", lambda: draws.pop() if draws else draw())
        async with running(ONE, cluster=namespace.settings) as second:
            assert int(await printed(second, Command(("id", "-u")))) not in taken
        assert (draws, len(namespace.pods("--field-selector=status.phase=Running"))) == ([], 3)


async def test_an_image_with_a_volume_and_no_python_runs_under_the_id_that_docker_gives(namespace):
    steps = "RUN mkdir -m 777 /data && rm /usr/bin/python3\nENV GOMAXPROCS=7\nVOLUME /data"
    with derived_image(steps) as name, closing(engine.connect()) as api:
        load({"image": name})
        async with running(Profile(image=name, warm=1), cluster=namespace.settings) as pool:
            assert pool.image_id("p") == api.inspect_image(name)["Id"]
            assert b"Read-only" in (await call(pool, Shell("touch /data/file"))).stderr
            code = "import os; print(os.environ['GOMAXPROCS'], os.environ['OMP_NUM_THREADS'])"
            assert await printed(pool, Script(code)) == "7 1\n"


async def test_a_missing_image_or_seccomp_file_is_named_with_its_command(namespace, tmp_path):
    assert "gatecell images export" in await namespace.refusal(Profile(image="example.com/none"))
    (tmp_path / "own.json").write_text(json.dumps(json.loads(seccomp.ours()) | {"flags": []}))
    own = Profile(image=PYTHON.image, seccomp=tmp_path / "own.json")
    assert "gatecell images seccomp" in await namespace.refusal(own)


async def test_a_guest_of_another_version_is_refused(namespace, monkeypatch):
    loaded = names.image(namespace.settings, PYTHON)
    monkeypatch.setattr(names, "image", lambda *_: loaded)
    monkeypatch.setattr(inside, "guest_version", lambda: "another")
    assert "the guest of another version" in await namespace.refusal()


async def test_a_runtime_class_is_used_and_must_be_what_the_profile_says(namespace):
    namespace.apply("node.k8s.io/v1", "RuntimeClass", namespace.name, handler="runc")
    try:
        classes = {"runtime_classes": dict.fromkeys(("runc", "runsc"), namespace.name)}
        async with running(ONE, cluster=Kubernetes(**namespace.section | classes)):
            used = {each["spec"]["runtimeClassName"] for each in namespace.pods().values()}
        assert used == {namespace.name}
        gvisor = Profile(image=PYTHON.image, runtime="runsc")
        assert "does not run under runsc" in await namespace.refusal(gvisor, **classes)
    finally:
        namespace.kubectl("delete", "runtimeclass", namespace.name)


async def test_caps_that_a_node_drops_are_each_named(namespace, monkeypatch):
    usual = pod.manifest

    def careless(*arguments):
        made = usual(*arguments)
        if made["spec"]["activeDeadlineSeconds"]:
            made["spec"]["containers"][0] |= {"resources": {}, "terminationMessagePath": "/dev/log"}
            made["spec"]["volumes"][1]["emptyDir"] = {}
        return made

    monkeypatch.setattr(pod, "manifest", careless)
    said = await namespace.refusal()
    for wall in ("no memory limit", "no CPU limit", "no disk limit", "can write to /dev/log"):
        assert wall in said


async def test_an_injected_sidecar_is_refused(namespace):
    with injecting_a_sidecar(namespace):
        await asyncio.sleep(2)  # The API server takes a webhook on in its own time.
        assert "the cluster changed its pod (spec.containers)" in await namespace.refusal()


async def test_calls_wait_out_a_full_quota(namespace):
    namespace.kubectl("create", "quota", "few", "--hard=pods=4")
    await eventually(lambda: "4" in namespace.kubectl("get", "quota", "-o", "jsonpath={..status}"))
    async with running(ONE, cluster=namespace.settings) as pool:
        said = await asyncio.gather(*(printed(pool, Shell(f"echo {n}")) for n in range(3)))
    assert said == ["0\n", "1\n", "2\n"]


async def test_an_old_warm_cell_is_replaced(namespace, monkeypatch):
    async with running(ONE, cluster=namespace.settings) as pool:
        await warmed(pool, 1)
        (old,) = namespace.cells()
        monkeypatch.setattr(backend.Cluster, "_is_stale", lambda _, cell, __: old in cell.id)
        await eventually(lambda: old not in namespace.cells())
        await warmed(pool, 1)


async def test_a_kubeconfig_may_get_its_token_from_a_program(namespace, tmp_path):
    access = json.loads(namespace.settings.kubeconfig.read_text())
    printing = {"apiVersion": "v1", "command": "printenv", "args": ["ANSWER"]}
    answer = json.dumps({"status": access["users"][0]["user"]})
    access["users"][0]["user"] = {"exec": printing | {"env": [{"name": "ANSWER", "value": answer}]}}
    namespace.settings.kubeconfig.write_text(json.dumps(access))
    api = Api(namespace.settings)
    try:
        assert (await api.may("create", "pods"), await api.may("get", "secrets")) == (True, False)
    finally:
        await api.close()


class _Injector(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        sidecar = request["object"]["spec"]["containers"][0] | {"name": "sidecar"}
        patch = json.dumps([{"op": "add", "path": "/spec/containers/-", "value": sidecar}])
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(patch.encode()).decode()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": response}).encode())


@contextmanager
def injecting_a_sidecar(namespace):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Injector) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        pods_made = {"operations": ["CREATE"], "resources": ["pods"]}
        hook = {
            "name": "sidecar.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], **pods_made}],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}/",
                "caBundle": base64.b64encode(authority.cert_pem.bytes()).decode(),
            },
        }
        kind = "MutatingWebhookConfiguration"
        try:
            namespace.apply(
                "admissionregistration.k8s.io/v1", kind, namespace.name, webhooks=[hook]
            )
            yield
        finally:
            server.shutdown()
            namespace.kubectl("delete", kind, namespace.name)
