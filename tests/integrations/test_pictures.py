import base64
import struct

import pytest

from gatecell import Result
from gatecell.integrations.pictures import Picture, pictures_of
from gatecell.v1.calls_pb2 import OUTCOME_OK, CallResult, Finding
from gatecell.v1.files_pb2 import Artifact, FileReport
from tests.integrations.agents.scripts import PNG

PLOT = base64.b64decode(PNG)


def pictures(content, media_type="image/png", **more):
    files = FileReport(artifacts=[Artifact(media_type=media_type, content=content)])
    return pictures_of(Result.read(CallResult(outcome=OUTCOME_OK, files=files, **more)))


def test_a_plot_is_passed_on_unless_the_output_read_like_instructions():
    assert pictures(PLOT) == [Picture("image/png", PLOT)]
    assert pictures(PLOT, findings=[Finding(reason="override")]) == []


@pytest.mark.parametrize(
    "content",
    [None, PLOT[:-9], PLOT[:8] + PLOT[-8:], PLOT[:16] + struct.pack(">I", 8001) + PLOT[20:]],
    ids=["left out", "cut off", "hollow", "too wide"],
)
def test_what_an_api_would_refuse_is_left_out(content):
    assert pictures(content) == []


@pytest.mark.parametrize("media_type", ["image/jpeg", "image/svg+xml"])
def test_a_picture_under_another_name_is_left_out(media_type):
    assert pictures(PLOT, media_type) == []
