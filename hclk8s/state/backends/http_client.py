"""Requests to the server of an http, remote or cloud backend."""

import base64
import hashlib
import ssl
import tempfile
import urllib.request
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3

from hclk8s.state.backends.service import (
    ATTEMPTS,
    CONNECT_SECONDS,
    READ_SECONDS,
    Refused,
)


class HttpClient:
    def __init__(self, arguments: Mapping[str, Any], headers: Mapping[str, str]) -> None:
        self._arguments, self._headers = arguments, dict(headers)
        self._pools: dict[str, urllib3.PoolManager] = {}

    def send(self, method: str, url: str, *allowed: int, body: bytes | None = None) -> urllib3.BaseHTTPResponse:
        """Raises unless the status is one of those allowed."""
        headers, parts, given = dict(self._headers), urlsplit(url), self._arguments
        if user := given.get("username") or unquote(parts.username or ""):
            login = f"{user}:{given.get('password') or unquote(parts.password or '')}"
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        if body is not None:
            digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
            headers |= {"Content-Type": "application/json", "Content-MD5": digest}
        retries = urllib3.Retry(
            total=None,
            connect=(again := int(given.get("retry_max", ATTEMPTS - 1))),
            read=again,
            status=again,
            other=0,
            redirect=10,
            allowed_methods=None,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=float(given.get("retry_wait_min", 1)) / 2,
            backoff_max=float(given.get("retry_wait_max", 30)),
            raise_on_status=False,
        )
        try:
            reply = self._pool(url).request(method, url, body=body, headers=headers, retries=retries)
        except urllib3.exceptions.MaxRetryError as failure:  # Its own message has the URL's query.
            raise Refused(str(failure.reason)) from None
        if reply.status not in allowed:
            advice = " Check the credentials" if reply.status in (401, 403) else ""
            raise Refused(f"the server answered {method} with {reply.status} {reply.reason}.{advice}")
        return reply

    def _pool(self, url: str) -> urllib3.PoolManager:
        parts = urlsplit(url)
        proxy = (
            ""
            if urllib.request.proxy_bypass(parts.hostname or "")
            else urllib.request.getproxies().get(parts.scheme, "")
        )
        if (key := f"{parts.scheme} {proxy}") not in self._pools:
            options: dict[str, Any] = {
                "timeout": urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
                "maxsize": 4,
            }
            if parts.scheme == "https":
                options["ssl_context"] = self._tls()
            self._pools[key] = urllib3.ProxyManager(proxy, **options) if proxy else urllib3.PoolManager(**options)
        return self._pools[key]

    def _tls(self) -> ssl.SSLContext:
        given = self._arguments
        context = ssl.create_default_context(cadata=given.get("client_ca_certificate_pem") or None)
        if given.get("skip_cert_verification"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
        if certificate := given.get("client_certificate_pem"):
            with tempfile.NamedTemporaryFile("w") as chain:  # The ssl module reads a key only from a file.
                print(certificate, given.get("client_private_key_pem", ""), sep="\n", file=chain, flush=True)
                context.load_cert_chain(chain.name)
        return context

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()
