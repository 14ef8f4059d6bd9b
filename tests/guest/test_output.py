import os

from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.cells.capture import Capture
from gatecell.guest import wire
from gatecell.guest.output import Output


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(min_size=1, max_size=60)), st.integers(1, 200))
def test_guest_and_server_together_keep_the_start_and_the_end(writes, limit):
    capture, decoder = Capture(limit), wire.Decoder()
    live = []

    def receive(data):
        for kind, _, payload in decoder.feed(data):
            if kind == wire.SKIPPED:
                capture.skip(*wire.unpack(payload, 1))
            else:
                live.append(capture.add(payload))

    source, sink = os.pipe()
    output = Output(1, source, limit, receive)
    for data in writes:
        os.write(sink, data)
        output.pump()
    os.close(sink)
    output.finish()
    os.close(source)

    whole = b"".join(writes)
    cut = whole[: limit - limit // 2] + whole[len(whole) - limit // 2 :]
    assert capture.truncated == (len(whole) > limit)
    assert capture.kept() == (cut if capture.truncated else whole)
    assert b"".join(live) == whole[:limit]
