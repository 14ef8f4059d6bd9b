import base64

import pytest

from gatecell.guest import artifacts
from gatecell.guest.contents import render

GIF = b"GIF89a"


def text(words):
    return {"type": "text", "text": words}


def image(content):
    return {"type": "image", "data": base64.b64encode(content).decode()}


@pytest.mark.parametrize(
    ("content", "structured", "expected"),
    [
        ([text("a"), text("b")], None, "a\nb"),
        ([], {"a": "é"}, '{"a": "é"}'),
        ([], {"rows": []}, '{"rows": []}'),
        ([text('{"a":1}')], {"a": 1}, '{"a":1}'),
        ([text("7")], {"result": "7"}, "7"),
        ([text("1"), text("2")], {"result": [1, 2]}, "1\n2"),
        ([text("a")], {"content": [text("a")]}, "a"),
        ([text("Found one.")], {"rows": [1]}, 'Found one.\n{"rows": [1]}'),
        ([{"type": "resource", "resource": {"uri": "a:b", "text": "inside"}}], None, "inside"),
        ([{"type": "resource_link", "uri": "a:b"}], None, "[link: a:b]"),
        (None, None, ""),
    ],
)
def test_text_and_structured_content_are_each_given_once(content, structured, expected):
    assert render({"content": content, "structuredContent": structured}, False) == (expected, [])


@pytest.mark.parametrize("block", [1, {"text": 1}, {"resource": 1}, {"data": "é"}, image(b"<svg")])
def test_what_is_not_understood_is_said_to_be_left_out(block):
    said, pictures = render({"content": [block]}, False)
    assert (said[:10], pictures) == ("[left out:", [])


@pytest.mark.parametrize(
    ("pictures", "kept"),
    [([GIF] * 21, [GIF] * 20), ([GIF + bytes(artifacts.ROOM), GIF], [GIF])],
    ids=["number", "size"],
)
def test_pictures_are_bounded(pictures, kept):
    said, returned = render({"content": list(map(image, pictures))}, False)
    assert returned == kept
    assert said.count("no room") == 1
