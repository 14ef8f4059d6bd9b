"""Building and pulling, on the real engine, with recipes, an index and a registry of our own."""

import base64
import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import threading
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gatecell import assets
from gatecell.cells import engine, images
from gatecell.cells.images import debian


@pytest.fixture
def api():
    with engine.connect() as api:
        yield api


@pytest.fixture
def recipe(api, tmp_path, monkeypatch):
    """Writes the recipes of a catalog that holds gatecell/python and whatever a test adds."""
    images.ensure(api, "gatecell/python", print)
    shutil.copytree(assets.folder("images") / "python", tmp_path / "python")
    monkeypatch.setattr(assets, "folder", lambda name: tmp_path)
    mark = f"test-{uuid.uuid4().hex[:12]}"

    def write(name, steps="", base="gatecell/python", **files):
        folder = tmp_path / f"{mark}-{name}"
        folder.mkdir(exist_ok=True)
        (folder / "Dockerfile").write_text(f"ARG BASE={base}\nFROM $BASE\nLABEL {mark}=1\n{steps}")
        for stem, text in files.items():
            (folder / f"{stem}.txt").write_text(text)
        return f"gatecell/{folder.name}"

    yield write
    while made := api.images(filters={"label": mark}, quiet=True):
        api.remove_image(made[0], force=True)


@pytest.fixture
def site():
    """A web server that answers from its `pages`, to those who send its `authorization`."""

    class Pages(BaseHTTPRequestHandler):
        # containerd falls back from TLS only if its hello is answered with a status line.
        default_request_version = "HTTP/1.0"

        def do_GET(self):
            kind, body = server.pages.get(self.path, ("text/plain", b""))
            admitted = self.headers["Authorization"] == server.authorization
            self.send_response(200 if admitted and body else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages, server.authorization = {}, None
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def shell(api, image, script):
    """Runs a script as a cell would: no network, no root, nothing writable but /tmp."""
    host = api.create_host_config(read_only=True, tmpfs={"/tmp": "exec"}, network_mode="none")
    container = api.create_container(
        image,
        ["bash", "-ec", script],
        user="65532",
        working_dir="/tmp",
        environment={"HOME": "/tmp"},
        network_disabled=True,
        host_config=host,
    )
    try:
        api.start(container)
        status = api.wait(container)["StatusCode"]
        output = api.logs(container).decode()
    finally:
        api.remove_container(container, force=True)
    assert status == 0, output
    return output


def listed(api, name):
    return next(image for image in images.listing(api) if image.name == name)


def small_wheel():
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("small.py", "print('installed')")
        archive.writestr(
            "small-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: small\nVersion: 1\n"
        )
        archive.writestr("small-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("small-1.dist-info/RECORD", "")
    return wheel.getvalue()


def publish(site, repository):
    """Puts an image of one empty file on a registry."""

    def digest(data):
        return f"sha256:{hashlib.sha256(data).hexdigest()}"

    def put(section, kind, data):
        kind = f"application/vnd.docker.{kind}"
        site.pages[f"/v2/{repository}/{section}/{digest(data)}"] = (kind, data)
        return {"mediaType": kind, "size": len(data), "digest": digest(data)}

    layer = tarfile.TarInfo(repository).tobuf() + bytes(1024)
    config = {"os": "linux", "rootfs": {"type": "layers", "diff_ids": [digest(layer)]}}
    kind = "distribution.manifest.v2+json"
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"application/vnd.docker.{kind}",
        "config": put("blobs", "container.image.v1+json", json.dumps(config).encode()),
        "layers": [put("blobs", "image.rootfs.diff.tar.gzip", gzip.compress(layer))],
    }
    stored = put("manifests", kind, json.dumps(manifest).encode())["digest"]
    folder = f"/v2/{repository}/manifests"
    site.pages[f"{folder}/latest"] = site.pages[f"{folder}/{stored}"]
    site.pages["/v2/"] = ("application/json", b"{}")
    return f"{site.address}/{repository}"


def test_the_python_image_has_its_programs_and_bytecode(api):
    images.ensure(api, "gatecell/python", print)
    script = """
        for program in python python3 curl git make; do $program --version >/dev/null; done
        test -s /etc/ssl/certs/ca-certificates.crt
        python -v -c 'import asyncio, decimal, json' 2>&1 | grep -c 'code object from /.*py$' || :
    """
    assert shell(api, "gatecell/python", script) == "0\n"


def test_a_user_can_install_packages_with_or_without_a_venv(api):
    images.ensure(api, "gatecell/python", print)
    script = f"""
        echo {base64.b64encode(small_wheel()).decode()} | base64 -d >small-1-py3-none-any.whl
        pip install -q --no-index small-*.whl && python -m small
        python -m venv env && env/bin/pip install -q --no-index small-*.whl
        env/bin/python -m small
    """
    assert shell(api, "gatecell/python", script) == "installed\n" * 2


def test_the_data_image_plots_with_no_warning_and_no_font_scan(api):
    images.ensure(api, "gatecell/data", print)
    script = """
        python -v -c 'import pandas, matplotlib.pyplot as plt
pandas.Series([1, 2]).plot(title="a").figure.savefig("a.png")
print(plt.get_backend())' 2>imports
        grep -c 'code object from /.*py$' imports || :
        python -c 'import matplotlib.pyplot as plt; plt.plot([1]); plt.show()'
        pip check >/dev/null
        find /tmp -type f -size +0 -not -name imports
    """
    assert shell(api, "gatecell/data", script) == "Agg\n0\n/tmp/a.png\n"


def test_an_image_is_built_when_missing_or_changed_and_at_no_other_time(api, recipe):
    name = recipe("a", "COPY word.txt /", word="one")
    assert listed(api, name).state == "missing"
    images.ensure(api, name, print)
    images.ensure(api, f"{name}:latest", pytest.fail)
    images.build(api, [name], pytest.fail)

    recipe("a", "COPY word.txt /", word="two")
    assert listed(api, name).state == "stale"
    images.ensure(api, name, print)
    assert shell(api, name, "cat /word.txt") == "two"


def test_building_a_parent_again_makes_its_child_stale(api, recipe):
    parent = recipe("parent", "RUN date +%N >/built")
    child = recipe("child", base=parent)
    images.ensure(api, child, print)
    assert listed(api, child).state == "ready"
    images.build(api, [parent], print, force=True)
    assert listed(api, child).state == "stale"


def test_two_who_need_an_image_at_once_build_it_once(api, recipe):
    name = recipe("a")
    said = []
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: images.ensure(api, name, said.append), range(2)))
    assert said.count(f"Built {name}") == 1


def test_a_failed_build_shows_its_output_and_keeps_the_old_image(api, recipe):
    name = recipe("a")
    images.ensure(api, name, print)
    before = listed(api, name).id
    recipe("a", "RUN echo $((6 * 7)) apples; false")
    with pytest.raises(images.ImageError, match=rf"(?s)Could not build {name}.*42 apples"):
        images.ensure(api, name, print)
    assert listed(api, name).id == before


def test_a_private_index_is_used_and_its_password_stays_out_of_the_image(
    api, recipe, site, monkeypatch
):
    site.authorization = f"Basic {base64.b64encode(b'me:canary').decode()}"
    site.pages["/small/"] = ("text/html", b'<a href="/small-1-py3-none-any.whl">small</a>')
    site.pages["/small-1-py3-none-any.whl"] = ("application/zip", small_wheel())
    for variable in [variable for variable in os.environ if variable.startswith("PIP_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:canary@{site.address}")
    steps = "COPY . /recipe\nRUN env >/recipe/env; pip install --no-index /recipe/wheels/*"
    name = recipe("a", steps, requirements="small==1")

    images.ensure(api, name, print)

    found = shell(api, name, "python -m small; grep -rl canary /recipe /etc/pip.conf || :")
    assert found == "installed\n"
    assert "canary" not in json.dumps([api.inspect_image(name), api.history(name)])


def test_any_other_image_is_pulled_once(api, site):
    name = publish(site, uuid.uuid4().hex)
    said = []
    images.ensure(api, name, said.append)
    try:
        assert said[0] == f"Pulling {name}"
        images.ensure(api, name, pytest.fail)
    finally:
        api.remove_image(name)


def test_an_image_that_cannot_be_pulled_is_named_with_the_fix(api, site):
    name = f"{site.address}/absent:1"
    with pytest.raises(images.ImageError, match=rf"(?s){name} is not on the engine.*docker login"):
        images.ensure(api, name, print)


@pytest.mark.parametrize("name", ["gatecell/pyhton", "gatecell/python:absent"])
def test_a_name_under_our_prefix_is_never_pulled(api, name, monkeypatch):
    monkeypatch.setattr(api, "pull", lambda *args, **kwargs: pytest.fail("pulled"))
    with pytest.raises(images.ImageError, match=r"It builds these: .*gatecell/python"):
        images.ensure(api, name, print)


def test_with_no_registry_and_no_mmdebstrap_the_fix_is_named(api, site, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(images.ImageError, match="install mmdebstrap"):
        debian.obtain(api, f"{site.address}/debian:absent-slim", print)
