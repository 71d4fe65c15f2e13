"""Where the Python client's rules are not kubectl's."""

import base64
import json
from urllib.parse import parse_qs

import pytest

from hclk8s.cluster.kubeconfig import ORIGIN, load_kubeconfig
from hclk8s.cluster.oidc import id_token
from hclk8s.cluster.route import is_exempt
from tests.support.stand_ins import handler_of
from tests.support.web import serving


@pytest.mark.parametrize(
    ("entry", "exempt", "proxied"),
    [
        ("d.test", ["d.test", "a.d.test"], ["ad.test"]),
        (".d.test", ["a.d.test"], ["d.test"]),
        ("*.d.test", ["a.d.test"], ["d.test"]),
        ("d.test:443, e.test:80", ["d.test"], ["e.test"]),
        ("10.0.0.0/8,[2001:db8::1]:443", ["10.1.2.3", "[2001:db8::1]"], ["11.0.0.1", "d.test"]),
        ("*", ["d.test", "10.0.0.1"], []),
    ],
)
def test_no_proxy(entry, exempt, proxied):
    assert [host for host in (*exempt, *proxied) if is_exempt(host, 443, entry)] == exempt


def test_oidc_refreshes_with_no_token_and_no_secret():
    def answer(method, path, query, headers, body):
        if method == "GET":
            return 200, {"token_endpoint": f"{url}/token"}
        return (200, {"id_token": "new"}) if b"refresh_token=old" in body else (400, {})

    with serving(handler_of(answer)) as url:
        assert id_token({"idp-issuer-url": url, "client-id": "a", "refresh-token": "old"}) == "new"


def test_a_refresh_token_that_works_once_is_replaced_in_the_kubeconfig(tmp_path):
    unused = {"r1"}
    valid = "a." + base64.urlsafe_b64encode(json.dumps({"exp": 2**40}).encode()).decode().rstrip("=") + ".c"

    def answer(method, path, query, headers, body):
        if method == "GET":
            return 200, {"token_endpoint": f"{url}/token"}
        unused.remove(parse_qs(body.decode())["refresh_token"][0])
        return 200, {"id_token": valid, "refresh_token": "r: \\2"}

    def written(id_text, refresh_text):
        config = f"{{idp-issuer-url: '{url}', client-id: r1, id-token: {id_text}, refresh-token: {refresh_text}}}"
        return (
            f"# Mine.\r\nusers:\r\n- name: me\r\n  user: {{auth-provider: {{name: oidc, config: {config}}}}}".encode()
        )

    with serving(handler_of(answer)) as url:
        (path := tmp_path / "config").write_bytes(written("'expired'", "r1"))
        # Two provider blocks have each read the file before either refreshes.
        providers = [load_kubeconfig([path]).entry("user", "me")["auth-provider"] for _ in range(2)]
        assert [id_token(each["config"], each[ORIGIN]) for each in providers] == [valid, valid]
        assert path.read_bytes() == written(f'"{valid}"', '"r: \\\\2"')
