from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.guest import wire

FRAMES = st.tuples(st.integers(wire.JOB, wire.CLOSE), st.integers(0, 2**32 - 1), st.binary())


@settings(derandomize=True, deadline=None)
@given(st.lists(FRAMES), st.integers(1, 40))
def test_frames_survive_being_cut_anywhere(frames, step):
    stream = b"".join(wire.frame(*frame) for frame in frames)
    decoder = wire.Decoder()
    pieces = (stream[at : at + step] for at in range(0, len(stream), step))
    assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames


def test_long_data_is_split_into_frames_that_the_decoder_takes():
    data = bytes(range(256)) * 1500
    frames = wire.Decoder().feed(wire.frames(wire.JOB, 0, data))
    assert b"".join(payload for _, _, payload in frames) == data
