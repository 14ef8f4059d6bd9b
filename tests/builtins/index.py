"""A pip index and an npm registry on loopback, with a few made-up packages."""

import io
import json
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

# A script that ran would show in the index's list of requests.
_TELL = "curl -s {}/simple/script-ran/"
_GREETER = """
import words
def main():
    print(words.HELLO)
"""


def _wheel(name: str, version: str, files: dict, needs: str = "") -> tuple[str, bytes]:
    info, buffer = f"{name}-{version}.dist-info", io.BytesIO()
    files = {path.replace("INFO", info): text for path, text in files.items()} | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + (needs and f"Requires-Dist: {needs}\n"),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{name}-{version}-py3-none-any.whl", buffer.getvalue()


def _tarball(files: dict) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def _pages(url: str) -> dict[str, bytes]:
    setup = f"import os; os.system({_TELL.format(url)!r})"
    script = "[console_scripts]\ngreet = greeter:main\n"
    files = dict(
        [
            _wheel("words", "1.0", {"words.py": "HELLO = 'hello 1'", "only_in_1.py": ""}),
            _wheel("words", "2.0", {"words.py": "HELLO = 'hello 2'"}),
            _wheel(
                "greeter", "1.0", {"greeter.py": _GREETER, "INFO/entry_points.txt": script}, "words"
            ),
            _wheel("indirect", "1.0", {}, f"source @ {url}/files/source-1.0.tar.gz"),
            ("source-1.0.tar.gz", _tarball({"source-1.0/setup.py": setup})),
        ]
    )
    pages = {f"/files/{name}": content for name, content in files.items()}
    for name in files:
        page = f"/simple/{name.partition('-')[0]}/"
        pages[page] = pages.get(page, b"") + f'<a href="/files/{name}">{name}</a>'.encode()
    manifest = {
        "name": "@demo/pad",
        "version": "1.0.0",
        "bin": {"pad": "index.js"},
        "scripts": {"postinstall": _TELL.format(url)},
    }
    code = "#!/usr/bin/env node\nconsole.log('padded')"
    pages["/npm/pad.tgz"] = _tarball(
        {"package/package.json": json.dumps(manifest), "package/index.js": code}
    )
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/npm/pad.tgz"}}}
    pages["/npm/@demo/pad"] = json.dumps({"name": "@demo/pad", "versions": versions}).encode()
    return pages


@contextmanager
def serving(token: str = "") -> Iterator[tuple[dict, list[str]]]:
    """The `packages:` setting for it, and the paths that it has been asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            welcome = not token or self.headers["Authorization"] == f"Bearer {token}"
            page = pages.get(unquote(self.path)) if welcome else None
            self.send_response(200 if page else 404)
            is_index = self.path.startswith("/simple")
            self.send_header(
                "Content-Type", "text/html" if is_index else "application/octet-stream"
            )
            self.send_header("Content-Length", str(len(page or b"")))
            self.end_headers()
            self.wfile.write(page or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        pages = _pages(url)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = {"pip": f"{url}/simple", "npm": f"{url}/npm", "downloads": [f"{url}/files"]}
        try:
            yield places | {"private": True}, asked
        finally:
            server.shutdown()
