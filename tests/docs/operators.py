"""The pages for operators, followed as written. Each function has the name of its page."""

import json
import re
import shutil

import httpx

from gatecell import Client
from tests.deploy.test_alerts import PROMTOOL
from tests.docs import words
from tests.docs.markdown import ROOT
from tests.docs.page import offering

_CLUSTER = "it needs a cluster; make test-cluster takes these steps"
_HOST = "it changes the machine; make test-deploy takes these steps in containers"


def architecture(page):
    page.take("authenticate")  # A diagram.


def server(page):
    with (
        page.serving(page.take("gatecell serve"), ready="listening") as said,
        Client(page.env["GATECELL_ADDRESS"], api_key=re.search(r"gck_\S+", said)[0]) as client,
    ):
        assert "run_python" in [offered.name for offered in client.list_tools()]


def configuration(page, server):
    """The shared server has this page's tool."""
    page.config("profiles:")
    page.shell("gatecell call", prints=("HELLO",))
    page.run("gatecell init --config new.yaml")
    assert (page.folder / "new.yaml").read_text().startswith(page.take("yaml-language-server"))


def cli(page, server):
    assert "ann" in page.shell("keys create")
    page.shell("gatecell call ", prints=("hello", "42"))

    script = page.take("calls get")
    ended = server.agent.execute("run_python", {"code": "print('done')"})
    waiting = server.agent.execute("send_mail", {"to": "kim"})
    *looks, cancel = script.splitlines()
    assert page.run("\n".join(looks).replace("CALL_ID", ended.call_id)) == "done\ndone\n"
    page.run(cancel.replace("CALL_ID", waiting.call_id))
    assert server.agent.get_call(waiting.call_id).outcome == "cancelled"

    page.env |= server.env_for(server.admin)
    assert "task-7" in page.shell("runs list")


def console(page, server):
    link = re.search(r"http\S+", page.shell("gatecell console"))[0]
    assert link.startswith(f"http://{server.http}/")
    assert httpx.get(link, follow_redirects=True, trust_env=False).status_code == 200
    page.config("console_url")


def cells(page):
    page.config("profiles:")


def engines(page):
    page.config("runtime: runsc")
    page.not_run("runsc install", because="it changes the engine's settings")


def images(page):
    script = page.take("images list")
    # The others would replace the images that tests beside this one use.
    words.parse_each(script)
    assert re.search(r"gatecell/python +ready", page.run(script.splitlines()[0]))
    page.config("packages:")


def snapshots(page):
    page.config("paths:", given=offering())
    page.config("workspaces:")
    page.write("s3-ca.pem", "")
    page.config("blobs:")


def scaling(page):
    page.config("postgres:")


def backup(page, server):
    server.agent.execute("write_file", {"path": "a", "content": "kept"}, run_id="backed-up")
    folder, state = page.folder / "backups/monday", page.folder / "lib/state"
    assert "were checked" in page.shell("store backup", {"/backups/monday": folder})
    fill = {"/backups/monday": folder, "/var/lib/gatecell/state": state}
    assert "were checked" in page.shell("restore /backups", fill)
    page.env["GATECELL_STATE"] = str(state)
    assert "were checked" in page.shell("--in-place")


def wrapped(page):
    page.config("mcp-server-time")
    page.not_run(
        "wrapped accept",
        because="it installs two servers, which tests/examples/test_wrapped.py does once",
    )
    page.config("git init", "wrapped")
    page.config("desk/get_ticket", given={"wrapped": {"desk": {"command": ["desk"]}}})


def telemetry(page):
    page.config("log_level")
    _check_prometheus(page, page.yaml("scrape_configs"))
    page.not_run("OTEL_", because="it needs a collector; tests/telemetry has one")


def kubernetes(page):
    page.config("kubernetes:")
    page.not_run("images export", because=_CLUSTER)


def deploy(page):
    page.not_run("deploy/image/build", because=_HOST)
    page.not_run("useradd", because=_HOST)
    page.not_run("docker compose up", because=_HOST)
    [overlay] = page.yaml("configMapGenerator")["resources"]
    assert (ROOT / overlay.removeprefix("../gatecell/") / "kustomization.yaml").exists()
    page.not_run("kubectl apply", because=_CLUSTER)
    shutil.copy(ROOT / "deploy/prometheus/alerts.yaml", page.folder)
    scraping = page.yaml("scrape_configs")
    del scraping["scrape_configs"][0]["kubernetes_sd_configs"]  # Debian's promtool lacks it.
    _check_prometheus(page, scraping)


def faults(page):
    page.not_run("make soak", because="it runs other tests")


def runbook(page):
    page.not_run("--replicas 0", because=_CLUSTER)


def _check_prometheus(page, settings):
    page.write("prometheus.yaml", json.dumps(settings))
    page.run(f"'{PROMTOOL}' check config --syntax-only prometheus.yaml")
