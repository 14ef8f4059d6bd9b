"""The files that are not YAML, as editors and shells leave them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
import trustme

from gatecell.client import connection
from gatecell.client.workspace.folder import Folder
from gatecell.client.workspace.ignores import Ignores
from gatecell.config.document import ConfigError, Document
from gatecell.config.root import Config
from gatecell.config.secrets import Source
from gatecell.config.server import Tls
from gatecell.credentials import checkpoints
from gatecell.credentials.secrets import vault
from gatecell.errors import GatecellError
from gatecell.server import rpc
from gatecell.store.audit import export, reading, seals, verification
from tests.store.log import Log

CONFIG = """\
profiles: {python: {image: gatecell/python}}
tools:
  greet: {python: "café.py:greet", parameters: {type: object}}
callers: {agent: {tools: [greet]}}
"""
FUNCTION = 'def greet():\n    return "Héllo"\n'


def from_notepad(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def from_powershell(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode("utf-16")


@pytest.fixture
def load(tmp_path):
    (tmp_path / "gatecell.yaml").write_text(CONFIG, "utf-8")
    (tmp_path / "café.py").write_text(FUNCTION, "utf-8")

    def load(name: str, content: bytes) -> Config:
        (tmp_path / name).write_bytes(content)
        return Document(tmp_path / "gatecell.yaml").parse(Config)

    return load


def test_a_function_from_notepad_is_the_same(load):
    assert load("café.py", from_notepad(FUNCTION)).tools["greet"].python.source == FUNCTION


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("café.py", from_powershell(FUNCTION), r":3: .*café\.py"),
        ("café.py", FUNCTION.encode("cp1252"), r":3: .*café\.py:2"),
        ("gatecell.pins.json", from_powershell("{}"), r"gatecell\.pins\.json"),
    ],
    ids=["function in utf-16", "function in cp1252", "pins in utf-16"],
)
def test_a_file_that_the_config_names_is_named_if_it_is_not_utf_8(load, name, content, message):
    with pytest.raises(ConfigError, match=f"{message}.*save the file as UTF-8"):
        load(name, content)


def test_pins_from_notepad_are_the_same(load):
    pins = '{\n"fs/read": {"definition": {"name": "café", "inputSchema": {}}}\n}'
    accepted = load("gatecell.pins.json", from_notepad(pins)).pins.accepted
    assert accepted["fs/read"].definition.name == "café"


def test_an_ignore_file_from_notepad_holds_and_one_in_utf_16_is_refused(tmp_path):
    with Folder(tmp_path) as folder:
        (tmp_path / ".gitignore").write_bytes(from_notepad("clés.txt\n*.log\n"))
        ignored = [Ignores(folder).covers(name, False) for name in ("clés.txt", "a.log", "b")]
        assert ignored == [True, True, False]
        (tmp_path / ".gitignore").write_bytes(from_powershell("clés.txt\n"))
        with pytest.raises(GatecellError, match="save it as UTF-8"):
            Ignores(folder).covers("clés.txt", False)


def test_certificates_from_notepad_connect_and_one_in_utf_16_is_refused(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    ca, cert, key = files = [tmp_path / name for name in ("ca", "cert", "key")]
    blobs = authority.cert_pem, issued.cert_chain_pems[0], issued.private_key_pem
    for file, blob in zip(files, blobs, strict=True):
        file.write_bytes(from_notepad(blob.bytes().decode()))
    server = grpc.server(ThreadPoolExecutor(1))
    port = server.add_secure_port("127.0.0.1:0", rpc.credentials(Tls(cert=cert, key=key)))
    server.start()
    client = f"127.0.0.1:{port}", "key", connection.Tls(ca)
    try:
        with connection.Connection(*client).open(grpc) as channel:
            grpc.channel_ready_future(channel).result(30)
    finally:
        server.stop(0).wait()
    ca.write_bytes(from_powershell(authority.cert_pem.bytes().decode()))
    with pytest.raises(GatecellError, match=r"ca cannot be read: .*UTF-8"):
        connection.Connection(*client)


def test_a_secret_from_notepad_is_the_same_and_one_in_utf_16_is_refused(tmp_path):
    file = tmp_path / "secret"
    file.write_bytes(from_notepad("canary-0123456789\n"))
    assert vault.read(Source(file=file)) == "canary-0123456789"
    file.write_bytes(from_powershell("canary-0123456789\n"))
    with pytest.raises(GatecellError, match="secret is not UTF-8"):
        vault.read(Source(file=file))


async def test_an_export_and_checkpoints_from_notepad_still_verify(tmp_path):
    with closing(Log(tmp_path / "state")) as log:
        await log.add(3)
        (seal,) = await log.store.write(checkpoints.sign)
        lines = [export.line(record).decode() + "\n" for record in reading.records(log.store)]
    exported, kept = tmp_path / "export.jsonl", tmp_path / "kept.jsonl"
    exported.write_bytes(from_notepad("".join(lines)))
    kept.write_bytes(from_notepad(f"{seal.text}\n  \n") * 2)
    assert list(seals.read(kept)) == [seal, seal]
    report = verification.verify(export.read(exported), [seal.key], [seal])
    assert (report.records, list(report.faults)) == (len(lines), [])


@pytest.mark.parametrize("read", [export.read, seals.read])
def test_an_export_or_checkpoints_in_utf_16_say_so(tmp_path, read):
    (tmp_path / "saved").write_bytes(from_powershell("{}\n"))
    with pytest.raises(GatecellError, match=r"saved:1: .*save the file as UTF-8"):
        list(read(tmp_path / "saved"))
