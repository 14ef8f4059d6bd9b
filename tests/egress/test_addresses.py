"""No socket is opened to these addresses: the rig's dialer only writes them down."""

from ipaddress import ip_address

import pytest

from gatecell.config.base import Mistake
from gatecell.egress.addresses import AddressClass, classify
from gatecell.egress.refusals import Reason
from gatecell.egress.routes import system_resolver
from tests.egress.mocks import Mock, connect_proxy
from tests.egress.rig import MARKER, PUBLIC

NEEDS_PRIVATE = (
    "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1"
    " fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
)
NEVER = (
    "169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: fe80::1"
    " fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16 192.0.0.192 0.0.0.0 :: ::7f00:1"
    " 224.0.0.1 255.255.255.255 ff02::1 2001::1 64:ff9b:1::1"
)


def reason_for(rig, *addresses, private):
    rig.names["api.test"] = list(addresses)
    return rig.calls[private].ask().refusal


@pytest.fixture
def both_kinds_of_rule(rig):
    for private in (False, True):
        rig.call({"allow": "api.test", "private": private})


@pytest.mark.usefixtures("both_kinds_of_rule")
class TestClasses:
    def test_public_addresses_are_dialled(self, rig):
        addresses = [PUBLIC, "172.32.0.1", "2606:2800:21f::1", "64:ff9b::5db8:d70e"]
        for address in addresses:
            assert reason_for(rig, address, private=False) == Reason.UNREACHABLE
        assert rig.dialled == [(address, 443) for address in addresses]

    def test_loopback_and_private_addresses_need_a_rule_that_says_so(self, rig):
        for address in NEEDS_PRIVATE.split():
            assert reason_for(rig, address, private=False) == Reason.PRIVATE_ADDRESS, address
            assert rig.dialled == []
            assert reason_for(rig, address, private=True) == Reason.UNREACHABLE, address
            assert ip_address(rig.dialled.pop()[0]) == ip_address(address)

    def test_link_local_metadata_and_reserved_addresses_are_never_dialled(self, rig):
        for address in NEVER.split():
            assert reason_for(rig, address, private=True) == Reason.FORBIDDEN_ADDRESS, address
        assert rig.dialled == []

    def test_the_servers_own_ports_are_never_dialled_on_its_machine(self, rig):
        rig.own_ports.add(443)
        for address in ("127.0.0.1", "127.0.0.2", "::1", "::ffff:127.0.0.1"):
            assert reason_for(rig, address, private=True) == Reason.FORBIDDEN_ADDRESS
        assert reason_for(rig, PUBLIC, private=True) == Reason.UNREACHABLE
        assert rig.dialled == [(PUBLIC, 443)]

    def test_one_bad_address_refuses_the_name_and_only_the_audit_shows_it(self, rig):
        assert reason_for(rig, PUBLIC, "10.0.0.1", private=False) == Reason.PRIVATE_ADDRESS
        assert rig.dialled == []
        assert rig.calls[0].events[0]["address"] == "10.0.0.1"
        assert "10.0.0.1" not in str(rig.calls[0].session.refusals)


def test_the_machines_other_addresses_count_as_loopback():
    own = {ip_address(PUBLIC)}
    assert classify(ip_address(f"::ffff:{PUBLIC}"), own) is AddressClass.LOOPBACK


def test_a_name_is_resolved_once_and_checked_again_at_each_dial(rig, api):
    call = rig.call("api.test")
    assert call.ask("POST /").status == 200
    assert (rig.looked_up, rig.dialled) == (["api.test"], [(PUBLIC, 443)])
    rig.names["api.test"] = ["10.0.0.1"]
    assert call.ask("POST /").refusal == Reason.PRIVATE_ADDRESS


def test_a_name_is_not_resolved_for_a_refused_request(rig, api):
    assert rig.call("GET *.example.test/a").ask("GET /b", host="a.example.test").status == 403
    assert rig.looked_up == []


def test_the_next_address_is_tried_when_one_is_down(rig, api):
    rig.names["api.test"] = ["2606:2800:21f::1", PUBLIC]
    call = rig.call("api.test")
    assert call.ask().status == 200
    assert call.events[0]["address"] == PUBLIC


def test_configured_hosts_and_literal_addresses_are_classified_like_any_other(rig, api):
    rig.configure(hosts={"API.test": "127.0.0.1"})
    rig.place(api, address="127.0.0.1")
    assert rig.call("api.test").ask().refusal == Reason.PRIVATE_ADDRESS
    assert rig.call("127.0.0.1").ask(host="127.0.0.1").refusal == Reason.PRIVATE_ADDRESS
    assert rig.call("https://[::1]").ask("GET https://[::1]/").refusal == Reason.PRIVATE_ADDRESS
    assert rig.call({"allow": "api.test", "private": True}).ask().status == 200
    assert rig.looked_up == []


def test_a_connection_kept_for_a_private_rule_serves_no_other(rig, api):
    rig.place(api, "api.test", address="10.0.0.1")
    assert rig.call({"allow": "api.test", "private": True}).ask().status == 200
    assert rig.call("api.test").ask().refusal == Reason.PRIVATE_ADDRESS


@pytest.fixture
def proxy(rig, api):
    with Mock() as mock:
        mock.fallback = connect_proxy(api)
        rig.place(mock, "proxy.test", address="10.9.9.9", port=3128)
        yield mock


def test_an_upstream_proxy_is_given_the_checked_address(rig, api, proxy, intranet):
    settings = {"url": "http://proxy.test:3128", "secret": "proxy"}
    rig.configure({"proxy": {"env": "API_SECRET"}}, proxy=settings)
    call = rig.call("api.test", "intranet.test", {"allow": "http://intranet.test", "private": True})
    assert call.ask().body == call.ask("GET http://intranet.test/").body == b"ok"
    assert call.ask(host="intranet.test").refusal == Reason.PRIVATE_ADDRESS
    [seen] = proxy.seen
    assert seen.target == f"{PUBLIC}:443"
    assert seen.headers["Proxy-Authorization"] == f"Bearer {MARKER}"
    assert MARKER not in str(api.seen[0].headers)


def test_an_upstream_proxy_can_be_left_to_resolve_names(rig, proxy):
    rig.configure(proxy={"url": "http://proxy.test:3128", "resolves_names": True})
    call = rig.call("api.test", "10.0.0.1")
    assert call.ask().body == b"ok"
    assert call.ask(host="10.0.0.1").refusal == Reason.PRIVATE_ADDRESS
    assert ([seen.target for seen in proxy.seen], rig.looked_up) == (
        ["api.test:443"],
        ["proxy.test"],
    )


def test_a_private_rule_falls_back_to_a_resolving_proxy(rig, proxy):
    del rig.names["api.test"]
    rig.configure(proxy={"url": "http://proxy.test:3128", "resolves_names": True})
    assert rig.call({"allow": "api.test", "private": True}).ask().body == b"ok"
    assert proxy.seen[0].target == "api.test:443"


async def test_the_system_resolver_finds_the_mocks_name():
    assert "127.0.0.1" in await system_resolver("localhost")


def test_a_refusing_upstream_proxy_is_an_outage(rig, proxy):
    proxy.fallback = lambda visit: visit.answer(status=407)
    rig.configure(proxy="http://proxy.test:3128")
    answer = rig.call("api.test").ask()
    assert answer.status == 502
    assert b"proxy answered with status 407" in answer.body


def test_a_missing_authority_file_is_a_mistake(rig):
    with pytest.raises(Mistake, match="No such file") as caught:
        rig.configure(extra_cas=[rig.folder / "absent.pem"])
    assert caught.value.place == ("egress", "extra_cas", 0)
