from gatecell.guest.names import answer

QUERY = b"id\1\0\0\1\0\0\0\0\0\0\x09LocalHost\0\0\1\0\1"


def test_localhost_is_loopback_in_any_case():
    assert answer(QUERY, b"cell").endswith(bytes([127, 0, 0, 1]))


def test_a_cut_off_query_gets_no_reply():
    assert {answer(QUERY[:length], b"cell") for length in range(len(QUERY))} == {b""}


def test_a_reply_gets_no_reply():
    assert answer(answer(QUERY, b"cell"), b"cell") == b""
