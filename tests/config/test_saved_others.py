"""The files that are not YAML, as editors and shells leave them."""

from contextlib import closing

import pytest

from gatecell.config.document import Document
from gatecell.config.root import Config
from gatecell.config.secrets import Source
from gatecell.credentials import checkpoints
from gatecell.credentials.secrets import vault
from gatecell.errors import GatecellError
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
