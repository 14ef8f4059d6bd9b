import argparse
import json
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.base import Mistake
from gatecell.gate.arguments import Schema
from gatecell.gate.argv import Argv
from gatecell.gate.refusal import Refusal

SCHEMA = Schema(
    {
        "properties": {
            "s": {"type": "string"},
            "n": {"type": "integer"},
            "delta": {"type": "integer", "minimum": -9},
            "on": {"type": "boolean"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "maybe": {"type": "string"},
        },
        "required": ["s", "n", "delta", "on", "tags"],
    }
)
URL = "https://example.com"


def render(template, **arguments):
    return list(Argv(template, SCHEMA).render(arguments))


@pytest.mark.parametrize(
    ("words", "arguments", "argv"),
    [
        (["{s}"], {"s": "a b; $(c) {n}"}, ["a b; $(c) {n}"]),
        (["{n}", "{on}"], {"n": 9007199254740993, "on": False}, ["9007199254740993", "false"]),
        (["--to={s}", "--", "{s}", "{n}"], {"s": "-a", "n": -1}, ["--to=-a", "--", "-a", "-1"]),
        (["{delta}"], {"delta": -3}, ["-3"]),
        (["-t{tags}", "--", "{tags}"], {"tags": ["a", "b"]}, ["-ta", "-tb", "--", "a", "b"]),
        (["--x={maybe}", "{tags}", "{maybe}"], {"tags": []}, []),
        (
            ["%{http_code}", "${HOME}", "{a: .b}", "{}"],
            {},
            ["%{http_code}", "${HOME}", "{a: .b}", "{}"],
        ),
        (["\\{print}", "{{end}}", '{"a":{"b":1}}'], {}, ["{print}", "{{end}}", '{"a":{"b":1}}']),
        ([URL + "/{s}/x"], {"s": "../a?b#%"}, [URL + "/..%2Fa%3Fb%23%25/x"]),
        ([URL + "/?a={maybe}&t={tags}"], {"tags": ["&", "-"]}, [URL + "/?t=%26&t=-"]),
        ([URL + "/?a={maybe}"], {}, [URL + "/"]),
        (["https://{s}.example.com/"], {"s": "eu"}, ["https://eu.example.com/"]),
        (["example.com/{s}"], {"s": "a/b"}, ["example.com/a%2Fb"]),
        (["-d", "a={s}"], {"s": "b&c=d"}, ["-d", "a=b%26c%3Dd"]),
        (
            ["-d", '{"a": "{s}", "b": {tags}}'],
            {"s": '"', "tags": []},
            ["-d", '{"a": "\\"", "b": []}'],
        ),
    ],
)
def test_values_are_written_for_where_they_stand(words, arguments, argv):
    assert render(["curl", *words], **arguments) == ["curl", *argv]


@pytest.mark.parametrize(
    ("template", "arguments", "cause"),
    [
        (["ls", "{s}"], {"s": "-l"}, "'s' must not start with '-'"),
        (["ls", "{s}-a"], {"s": ""}, "'-'"),
        (["ls", "{s}{maybe}"], {"s": "", "maybe": "-l"}, "'-'"),
        (["ls", "{tags}"], {"tags": ["a", "-l"]}, "'-'"),
        (["kill", "{n}"], {"n": -1}, "'-'"),
        (["find", "--", "{s}"], {"s": "-delete"}, "'-'"),
        (["env", "--", "ls", "{s}"], {"s": "-l"}, "'-'"),
        (["grep", "-e{s}", "a"], {"s": ""}, "empty"),
        (["curl", "-d", "{s}"], {"s": "@a"}, "'@'"),
        (["gh", "-F", "a={s}"], {"s": "@a"}, "'@'"),
        (["curl", "-F", "a={s}"], {"s": "<a"}, "form"),
        (["curl", "-H", "A: {s}"], {"s": "a\r\nB: c"}, "one line"),
        (["curl", URL + "/{s}"], {"s": ".."}, "URL"),
        (["curl", URL + "/{s}"], {"s": ""}, "URL"),
        (["curl", URL + "/{maybe}"], {}, "exactly one value"),
        (["curl", "https://{s}.example.com"], {"s": "other.test/"}, "host name"),
        (["ls", "{s}"], {"s": "a\0"}, "NUL"),
        (["ls", "{s}"], {"s": "é" * 70_000}, "128KiB"),
        (["ls", "{tags}"], {"tags": ["a"] * 5000}, "4,096 items"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_value_that_would_be_more_than_a_value_is_refused(template, arguments, cause):
    with pytest.raises(Refusal, match=cause):
        render(template, **arguments)


@pytest.mark.parametrize(
    "template",
    [
        ["{s}"],
        ["env", "A=b", "timeout", "5", "{s}"],
        ["sh", "-c", "echo {s}"],
        ["/bin/bash", "-euo", "pipefail", "-c", "{s}"],
        ["sudo", "-u", "app", "python3.12", "-W", "ignore", "-c", "print({n})"],
        ["python", "{s}"],
        ["perl", "-e", "1", "-e", "{s}"],
        ["perl", "-p", "-e", "{s}"],
        ["node", "-r", "dotenv", "{s}"],
        ["node", "--eval={s}"],
        ["awk", "-F", ",", "/{s}/"],
        ["jq", "-r", ".{s}"],
        ["find", ".", "-exec", "sh", "-c", "{s}"],
        ["ssh", "example.com", "ls", "{s}"],
        ["psql", "-c", "select '{s}'"],
        ["ls", "{typo}"],
        ["ls", "{{s}}"],
        ["ls", "--{s}"],
        ["head", "-n", "{maybe}"],
        ["grep", "-e", "{tags}"],
        ["curl", URL + "{s}"],
        ["curl", "--data-urlencode", "{s}"],
    ],
    ids=" ".join,
)
def test_an_unsafe_or_unclear_placeholder_is_a_mistake_at_its_word(template):
    with pytest.raises(Mistake) as caught:
        Argv(template, SCHEMA)
    assert caught.value.place == (len(template) - 1,)


def test_an_absent_value_cannot_give_its_place_to_the_next():
    with pytest.raises(Mistake, match="take its place"):
        Argv(["cp", "{maybe}", "{s}"], SCHEMA)


@pytest.mark.parametrize(
    "template",
    [
        ["sh", "-c", 'echo "$1"', "sh", "{s}"],
        ["python", "-c", "import sys", "{s}"],
        ["python", "tool.py", "-c", "{s}"],
        ["jq", "--arg", "a", "{s}", "{a: $a}"],
        ["awk", "-v", "a={s}", "{ print a }", "{s}"],
        ["psql", "-c", "{s}"],
    ],
    ids=" ".join,
)
def test_a_value_can_be_handed_to_a_script(template):
    assert render(template, s="v") == [word.replace("{s}", "v") for word in template]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text('-@./?&#%="\\{}s \né', max_size=6))
def test_a_program_reads_back_exactly_the_value(value):
    try:
        argv = render(["tool", "{s}", URL + "/a/{s}?q={s}", '{"a":"{s}"}'], s=value)
    except Refusal:
        assert value in ("", ".", "..") or value[0] in "-@"
        return
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    parser.add_argument("words", nargs=3)
    word, url, body = parser.parse_args(argv[1:]).words
    assert word == json.loads(body)["a"] == value
    assert [unquote(segment) for segment in urlsplit(url).path.split("/")] == ["", "a", value]
    assert parse_qsl(urlsplit(url).query) == [("q", value)]
