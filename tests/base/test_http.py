"""What the one HTTP client sends, and to whom, as servers on loopback see it."""

import base64
import gzip
import io
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
import trustme

from hclk8s.base.http import Client, HttpError, StatusError, Tls, bearer_token
from hclk8s.cluster.oidc import id_token
from hclk8s.config.fetching import web
from hclk8s.hcl.diagnostics import DiagnosticError
from tests.support.servers import free_ports


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


def answer(status=200, body=b"fine", **headers):
    return status, body, {"Content-Length": len(body)} | {name.replace("_", "-"): v for name, v in headers.items()}


@pytest.fixture
def server(monkeypatch):
    """`server(*answers)` gives an address and the requests that reach it. The last answer is repeated."""
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def start(*answers, context=None):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                seen.append(Seen(self.command, self.path, dict(self.headers), sent))
                status, body, headers = answers[min(len(seen), len(answers)) - 1]
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

        running = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if context:
            running.socket = context.wrap_socket(running.socket, server_side=True)
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(running.shutdown)
        return f"{'https' if context else 'http'}://127.0.0.1:{running.server_port}", seen

    with ExitStack() as stack:
        yield start


def login_in(request, header="Authorization"):
    return header in request.headers and base64.b64decode(request.headers[header].split()[1]).decode()


def test_credentials_follow_a_redirect_only_on_their_own_host(server):
    other, seen_by_other = server(answer())
    own, seen = server(answer(302, Location="/next", Set_Cookie="a=hunter2"), answer(307, Location=other))
    Client({"Private-Token": "hunter2"}, timeout=5).send("GET", own.replace("//", "//z%C3%B6e:%E2%82%AC%3A@"))
    assert [(login_in(each), each.headers["Private-Token"]) for each in seen] == [("zöe:€:", "hunter2")] * 2
    assert seen_by_other[0].headers.keys() == {"Host", "Accept-Encoding", "User-Agent"}


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirected_write_is_still_a_write(server, status):
    url, seen = server(answer(status, Location="/moved"), answer())
    Client(timeout=5).send("POST", url, body=b"state")
    assert (seen[1].method, seen[1].path, seen[1].body) == ("POST", "/moved", b"state")


@pytest.mark.parametrize(("location", "cause"), [("/", "without end"), ("file:///absent", "not an HTTP")])
def test_a_redirect_that_leads_nowhere_is_an_error(server, location, cause):
    with pytest.raises(HttpError, match=cause):
        Client(timeout=5).send("GET", server(answer(302, Location=location))[0])


def test_a_refresh_token_follows_no_redirect(server):
    other, seen_by_other = server(answer())
    endpoint, _ = server(answer(307, Location=other))
    issuer, _ = server(answer(body=b'{"token_endpoint": "%s"}' % endpoint.encode()))
    with pytest.raises(DiagnosticError, match="307"):
        id_token({"idp-issuer-url": issuer, "client-id": "a", "refresh-token": "hunter2"})
    assert not seen_by_other


def test_netrc_serves_only_the_downloads_that_ask_for_it(server, tmp_path, monkeypatch):
    url, seen = server(answer())
    (tmp_path / "netrc").write_text("default login ann password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    Client(timeout=5).send("GET", url)
    web.get(url)
    web.get(url, use_netrc=True)
    web.get(url.replace("//", "//bob:own@"), use_netrc=True)
    assert [login_in(each) for each in seen] == [False, False, "ann:hunter2", "bob:own"]


def test_the_proxy_is_chosen_again_after_a_redirect(server, monkeypatch):
    direct, seen = server(answer())
    proxy, seen_by_proxy = server(answer(302, Location=direct.replace("127.0.0.1", "localhost")))
    monkeypatch.setenv("HTTP_PROXY", proxy.replace("//", "//ann:hunter2@"))
    monkeypatch.setenv("NO_PROXY", "localhost")
    Client(timeout=5).send("GET", f"{direct}/a")
    assert [(each.path, login_in(each, "Proxy-Authorization")) for each in seen_by_proxy + seen] == [
        (f"{direct}/a", "ann:hunter2"),
        ("/", False),
    ]


@pytest.mark.parametrize("setback", [answer(503), answer(429, Retry_After=0), answer(Content_Length=99)])
def test_a_setback_is_retried_as_often_as_was_asked(server, setback):
    client = Client(timeout=5, retries=2, pauses=(0, 0))
    assert client.send("POST", server(setback, setback, answer(body=b"whole"))[0], body=b"a").content == b"whole"
    url, seen = server(setback)
    with pytest.raises(HttpError):
        client.send("GET", url)
    assert len(seen) == 3


def test_only_the_allowed_statuses_are_returned(server):
    url, _ = server(answer(404))
    assert Client(timeout=5).send("GET", url, 200, 404).status_code == 404
    with pytest.raises(StatusError, match="GET with 404"):
        Client(timeout=5).send("GET", url)


def test_no_error_quotes_a_secret(server):
    url, (closed,) = server(answer(401, b"hunter2"))[0], free_ports()
    for address, token, cause in (
        (url, "hunter2", "401"),
        (url, "hunter2\n", "InvalidHeader"),
        (url, "hunter2€", "UnicodeEncodeError"),
        (f"http://a:hunter2@127.0.0.1:{closed}", "", "Connection refused"),
        ("http://a:hunter2@127.0.0.1:port", "", "not valid HTTP"),
    ):
        with pytest.raises(HttpError, match=cause) as raised:
            Client(bearer_token(token), timeout=5).send("GET", f"{address}/?key=hunter2")
        assert "hunter2" not in str(raised.value)


def test_a_download_is_asked_for_and_saved_to_the_letter(server):
    archive = gzip.compress(b"module")
    url, seen = server(answer(body=archive, Content_Encoding="gzip"), answer(Content_Length=99))
    web.save(f"{url}/a.tar.gz?signature=%7E%2F+", file := io.BytesIO(), lambda *_: None, {}, 0)
    assert (seen[0].path, file.getvalue()) == ("/a.tar.gz?signature=%7E%2F+", archive)
    with pytest.raises(DiagnosticError, match="IncompleteRead"):
        web.save(url, io.BytesIO(), lambda *_: None, {}, 0)


def test_a_server_is_verified_by_the_chosen_authority_or_else_the_systems(server, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url, _ = server(answer(), context=context)

    def send(**tls):
        return Client(timeout=5, tls=Tls(**tls)).send("GET", url).content

    with pytest.raises(HttpError, match="certificate verify failed"):
        send()
    assert send(verifies=False) == send(authority_pem=authority.cert_pem.bytes().decode()) == b"fine"
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert send() == b"fine"
    monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(tmp_path / "ca.pem"))
    with pytest.raises(HttpError, match="certificate verify failed"):
        send(authority_pem=trustme.CA().cert_pem.bytes().decode())

    authority.configure_trust(context)
    context.verify_mode, ours = ssl.CERT_REQUIRED, authority.issue_cert("client.test")
    with pytest.raises(HttpError):
        send()
    certificate, key = ours.cert_chain_pems[0].bytes().decode(), ours.private_key_pem.bytes().decode()
    assert send(certificate_pem=certificate, key_pem=key) == b"fine"
