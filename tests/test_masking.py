from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.masking import BlindMasker, Masker, mask

TOKEN = b"eyJhbGciOi.eyJjYWxsIjoiYzEifQ.c2lnbmF0dXJl"


def text(**sizes):
    return st.text("abc", **sizes).map(str.encode)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(text(max_size=6)), st.lists(text(min_size=1, max_size=5), max_size=3))
def test_exactly_the_secrets_are_masked_however_the_stream_is_split(chunks, secrets):
    whole = b"".join(chunks)
    expected = bytearray(whole)
    for secret in secrets:
        for at in range(len(whole)):
            if whole.startswith(secret, at):
                expected[at : at + len(secret)] = b"*" * len(secret)
    for label, result in ((None, expected), (b"#", mask(whole, secrets, b"#"))):
        masker = Masker(secrets, label)
        assert b"".join(map(masker.feed, chunks)) + masker.finish() == result
        assert result.translate(None, b"#*") == expected.replace(b"*", b"")


def test_only_a_real_partial_match_is_held_back():
    masker = Masker([TOKEN], b"[token]")
    assert masker.feed(b"eyes on this line\n") == b"eyes on this line\n"
    assert masker.feed(b"token: eyJhb") == b"token: "
    assert masker.feed(TOKEN[5:] + TOKEN + b" done") == b"[token][token] don"
    assert masker.finish() == b"e"


def test_both_sides_of_a_cut_through_a_token_are_masked():
    for at in range(8, len(TOKEN) - 8):
        masker = Masker([TOKEN], b"[token]")
        head = masker.feed(b"a " + TOKEN[:at]) + masker.cut()
        rest = TOKEN[at:] + b" z"
        tail = b"".join(masker.feed(bytes([byte])) for byte in rest) + masker.finish()
        assert (head, tail) == (b"a [token]", b"[token] z")


def test_a_piece_between_a_cut_and_the_end_is_masked():
    masker = Masker([TOKEN], b"[token]")
    assert masker.cut() + masker.feed(TOKEN[5:30]) + masker.finish() == b"[token]"


def test_ordinary_text_beside_a_cut_is_kept():
    masker = Masker([TOKEN], b"[token]")
    assert masker.feed(b"the key") + masker.cut() == b"the key"
    assert masker.feed(b"l") + masker.feed(b"ast") + masker.finish() == b"last"


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(
    st.lists(st.text("abc\n", max_size=6).map(str.encode)),
    st.lists(text(min_size=1, max_size=5), max_size=3),
)
def test_a_blind_masker_gives_pieces_whose_sizes_do_not_depend_on_the_secrets(chunks, secrets):
    masker, other = BlindMasker(secrets), BlindMasker(b"z" * len(secret) for secret in secrets)
    pieces = [*map(masker.feed, chunks), masker.finish()]
    assert b"".join(pieces) == mask(b"".join(chunks), secrets)
    assert [*map(len, pieces)] == [*map(len, [*map(other.feed, chunks), other.finish()])]


def test_a_blind_masker_holds_back_no_finished_line():
    assert BlindMasker([TOKEN]).feed(b"data: 1\n\n") == b"data: 1\n\n"
