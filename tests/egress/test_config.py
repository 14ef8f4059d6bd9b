import pytest
from pydantic import ValidationError

from gatecell.config.egress import EgressRule, EgressSettings
from gatecell.config.secrets import Secret
from gatecell.config.tokens import TokenRequest


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("", "not a host"),
        ("FETCH https://api.test/", "not an HTTP method"),
        ("CONNECT api.test", "not an HTTP method"),
        ("ftp://api.test", "not supported"),
        ("*", "leading labels"),
        ("api*.test", "leading labels"),
        ("*.10.0.0.1", "not before an address"),
        ("https://{host}/a", "not in the host"),
        ("https://user:word@api.test/", "use a secret"),
        ("api.test:0", "host and port"),
        ("api.test:65536", "host and port"),
        ("api.test:80", "write http://"),
        ("127.1", "not a host"),
        ("0x7f000001", "not a host"),
        ("bücher.test", "in ASCII"),
        ("api.test/a#b", "fragment"),
        ("api.test?q=1", "put a path"),
        ("api.test/a*", "one whole segment"),
        ("api.test/**/a", "one whole segment"),
        ("api.test/a/../b", "segment"),
        ("api.test/{id", "stray brace"),
        ("api.test/a?q=1&q=2", "once"),
        ("api.test/a?{name}=1", "once"),
        ({"allow": "api.test", "tunnel": True, "secret": "s"}, "never carries a secret"),
        ({"allow": "GET api.test", "tunnel": True}, "only a host and port"),
        ({"allow": "api.test/a/**", "tunnel": True}, "only a host and port"),
        ({"allow": "http://api.test", "secret": "s"}, "in the clear"),
        ({"allow": "api.test", "scopes": ["a"]}, "add `secret`"),
        ({"allow": "api.test", "secret": "s", "scopes": ["a:{id}"]}, "are fixed"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_fix(written, words):
    with pytest.raises(ValidationError) as caught:
        EgressRule.model_validate(written)
    assert words in caught.value.errors()[0]["msg"]


def test_rules_and_tokens_list_the_arguments_they_use():
    assert EgressRule(allow="GET api.test/{a}/{b}.json?q={c}&again={a}").arguments == tuple("abc")
    assert TokenRequest(audience="db", scopes=("read", "row:{id}")).arguments == ("id",)


@pytest.mark.parametrize(
    ("model", "written", "words"),
    [
        (Secret, {}, "exactly one"),
        (Secret, {"env": "A", "file": "a"}, "exactly one"),
        (Secret, {"env": "sk-pasted-by-mistake"}, "name of an environment variable"),
        (Secret, {"env": "A", "basic": {}}, "either"),
        (Secret, {"env": "A", "basic": {"user": "u"}, "header": "X-Key"}, "not both"),
        (Secret, {"env": "A", "header": "Host"}, "cannot carry"),
        (Secret, {"env": "A", "prefix": "Token "}, "add `header`"),
        (TokenRequest, {"audience": "db", "scopes": ["a b"]}, "not a scope"),
        (EgressSettings, {"proxy": "socks5://proxy.test"}, "not supported"),
        (EgressSettings, {"proxy": "https://proxy.test"}, "write the proxy like"),
        (EgressSettings, {"hosts": {"a.test": "b.test"}}, "address"),
    ],
)
def test_a_faulty_section_is_refused_with_its_fix(model, written, words):
    with pytest.raises(ValidationError) as caught:
        model.model_validate(written)
    assert words in caught.value.errors()[0]["msg"]
