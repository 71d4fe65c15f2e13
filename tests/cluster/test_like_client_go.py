"""Where the Python client's rules are not kubectl's."""

import pytest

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
