"""What the broker lets through, as seen from the tool and from the upstream."""

import ssl
import stat
import subprocess

import pytest
import trustme

from gatecell.egress.refusals import Reason
from tests.egress.mocks import Mock, MockAuthority
from tests.egress.rig import eventually, read_answer, read_to_end, request

TICKET = "GET https://api.test/tickets/{id}"


def test_an_empty_allowlist_refuses_everything_without_a_lookup(rig, api):
    call = rig.call()
    assert call.connect()[1].startswith(b"HTTP/1.1 403")
    assert call.ask("GET http://api.test/").refusal == Reason.HOST
    assert rig.looked_up == rig.dialled == []


def test_another_port_is_refused_naming_host_and_port(rig, api):
    call = rig.call("api.test:443")
    status_line = call.connect("api.test:8443")[1].split(b"\r\n")[0]
    assert status_line.startswith(b"HTTP/1.1 403")
    assert b"api.test:8443 is not allowed" in status_line


def test_a_call_reaches_its_own_ticket_and_no_other(rig, api):
    call = rig.call(TICKET, arguments={"id": 41})
    assert call.ask("GET /tickets/41").body == b"ok"
    refused = call.ask("GET /tickets/42")
    assert (refused.status, refused.refusal) == (403, Reason.PATH)
    assert b"may reach: GET https://api.test/tickets/41" in refused.body
    assert [seen.target for seen in api.seen] == ["/tickets/41"]


def test_every_request_on_a_kept_connection_is_checked(rig, api):
    with rig.call(TICKET, arguments={"id": 41}).secure() as sock:
        sock.sendall(request("GET /tickets/41") * 2 + request("GET /tickets/42"))
        answers = read_to_end(sock)
    assert (answers.count(b"HTTP/1.1 200"), answers.count(b"HTTP/1.1 403")) == (2, 1)
    assert len(api.seen) == 2


def test_the_target_that_was_checked_is_sent_byte_for_byte(rig, api):
    target = "/files/%61/b%2fc//d?x=%7E+1&y"
    rig.call("api.test/files/**").ask(f"GET {target}")
    assert api.seen[0].target == target


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (request(host="other.test"), Reason.NAME_MISMATCH),
        (request(host="api.test:8443"), Reason.NAME_MISMATCH),
        (request("GET https://other.test/", host="other.test"), Reason.NAME_MISMATCH),
        (request("GET https://other.test/"), Reason.NAME_MISMATCH),
        (request("GET /", "Host: other.test"), Reason.MALFORMED),
        (request("GET /a#b"), Reason.MALFORMED),
        (request("get /"), Reason.MALFORMED),
        (request("GET /", "X: a\x01b"), Reason.MALFORMED),
        (request("GET /", "X: " + "a" * 70_000), Reason.MALFORMED),
        (request("POST /", "Transfer-Encoding: chunked", body=b"0\r\n\r\n"), Reason.MALFORMED),
        (request("POST /", "Transfer_Encoding: chunked", body=b"0\r\n\r\n"), Reason.MALFORMED),
        (request("POST /", "Transfer-Encoding: gzip, chunked"), Reason.MALFORMED),
        (request("POST /", "Transfer-Encoding : chunked"), Reason.MALFORMED),
        (request("POST /", "Content-Length: 2", body=b"a"), Reason.MALFORMED),
        (b"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", Reason.MALFORMED),
        (request("POST /", "X_HTTP_Method_Override: DELETE"), Reason.HEADER),
        (request("GET /", body=b"a"), Reason.BODY),
        (request("CONNECT other.test:443", host="other.test"), Reason.METHOD),
        (request("GET /", "Connection: upgrade", "Upgrade: websocket"), Reason.NEEDS_TUNNEL),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", Reason.NEEDS_TUNNEL),
    ],
    ids=lambda value: str(value[:60]),
)
def test_a_request_that_could_be_read_two_ways_is_refused(rig, api, data, reason):
    with rig.call("GET,POST api.test/", "other.test").secure() as sock:
        sock.sendall(data)
        assert read_answer(sock).refusal == reason
    assert rig.dialled == []


def test_the_tls_name_must_be_the_connect_host(rig, api):
    call = rig.call("api.test", "other.test")
    with pytest.raises((ssl.SSLError, ConnectionError)):
        call.secure("api.test", name="other.test")
    eventually(lambda: call.reasons == [Reason.NAME_MISMATCH])


def test_a_tool_that_distrusts_the_broker_is_told_of_tunnels(rig, api, mock_ca):
    call = rig.call("api.test")
    with pytest.raises(ssl.SSLCertVerificationError):
        mock_ca.client().wrap_socket(call.connect()[0], server_hostname="api.test")
    eventually(lambda: call.reasons == [Reason.NEEDS_TUNNEL])


def test_certificates_pass_strict_verification_for_long_names_and_addresses(rig):
    long_name = f"{'a' * 63}.{'b' * 63}.example.test"
    call = rig.call("*.example.test", "192.0.2.1")
    call.trust.verify_flags |= ssl.VERIFY_X509_STRICT
    for host in (long_name, "192.0.2.1"):
        with call.secure(host) as sock:
            assert sock.getpeercert()["subjectAltName"][0][1] == host


def test_the_authority_lasts_and_its_key_stays_on_the_server(rig):
    first = rig.call("api.test")
    first.secure().close()
    rig.configure()
    assert rig.call("api.test").files == first.files
    assert b"PRIVATE" not in b"".join(first.files.values())
    assert first.files["ca.pem"].count(b"BEGIN") == 1
    [kept] = (rig.folder / "state/egress").iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600


@pytest.mark.parametrize("fault", ["authority", "name"])
def test_an_upstream_with_a_bad_certificate_gets_no_request(rig, mock_ca, tmp_path, fault):
    tls = mock_ca.server("other.test") if fault == "name" else MockAuthority(tmp_path).server()
    with Mock(tls) as impostor:
        rig.place(impostor, "api.test")
        answer = rig.call("api.test").ask()
    assert (answer.status, answer.refusal) == (502, Reason.UPSTREAM_TLS)
    assert impostor.seen == []


def test_an_authority_with_no_key_usage_is_trusted_as_curl_trusts_it(rig, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Company -keyout ca.key -out ca.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    authority = trustme.CA.from_pem(*((tmp_path / n).read_bytes() for n in ("ca.pem", "ca.key")))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("api.test").configure_cert(tls)
    rig.configure(extra_cas=[tmp_path / "ca.pem"])
    with Mock(tls) as intranet:
        rig.place(intranet, "api.test")
        assert rig.call("api.test").ask().body == b"ok"


def test_hop_by_hop_headers_and_trailers_stop_at_the_broker(rig, api):
    headers = ("Proxy-Authorization: a", "Connection: X-Hop, Transfer-Encoding, Host", "X-Hop: b")
    with rig.call("api.test").secure() as sock:
        sock.sendall(request("POST /", *headers, "X-Kept: c", "Transfer-Encoding: chunked"))
        sock.sendall(b"2\r\nhi\r\n0\r\nX-Trailer: d\r\n\r\n")
        assert read_answer(sock).status == 200
    [seen] = api.seen
    assert (set(seen.headers), seen.body) == (
        {"Host", "Connection", "X-Kept", "Transfer-Encoding"},
        b"hi",
    )


def test_a_body_that_the_upstream_ignores_is_not_taken_for_a_request(rig, api):
    api.unread.add("/ping")
    call = rig.call("POST api.test/ping", "GET api.test/next")
    assert call.ask("POST /ping", body=request("DELETE /everything")).status == 200
    call.ask("GET /next")
    assert [seen.target for seen in api.seen] == ["/ping", "/next"]


def test_plain_http_works_as_a_proxy_request_and_inside_a_connect(rig, intranet):
    call = rig.call({"allow": "GET http://intranet.test/a", "private": True})
    assert call.ask("GET http://intranet.test/a").body == b"ok"
    with call.connect("intranet.test:80")[0] as sock:
        sock.sendall(request("GET /a", host="intranet.test"))
        assert read_answer(sock).body == b"ok"
        sock.sendall(request("GET /b", host="intranet.test"))
        assert read_answer(sock).refusal == Reason.PATH


def test_an_answer_with_ambiguous_framing_is_not_passed_on(rig, api):
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n"
    api.fallback = lambda visit: visit.raw(head + b"0\r\n\r\n")
    assert rig.call("api.test").ask().refusal == Reason.UPSTREAM_BROKE


def test_an_upstream_cannot_pass_its_answer_off_as_a_refusal(rig, api):
    api.fallback = lambda visit: visit.answer(status=403, Gatecell_Refusal="host_not_allowed")
    answer = rig.call("api.test").ask()
    assert (answer.status, answer.refusal) == (403, None)
