"""The way to the server: its address, a proxy, TLS and the pool of connections."""

import ipaddress
import re
import threading
from collections.abc import Mapping
from urllib.parse import unquote

import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from hclk8s.cluster.target import Target
from hclk8s.cluster.tls import KeyPair, Trust
from hclk8s.hcl.diagnostics import error

#: Connections kept open. More are opened if more threads ask at once.
_POOL_SIZE = 64


class Route:
    def __init__(self, target: Target, environ: Mapping[str, str]) -> None:
        self.trust = Trust(target.cluster)
        url = _server_url(target)
        self._prefix = (url.path or "").rstrip("/")
        self._origin = Url(url.scheme, host=url.host, port=url.port).url
        self.server = self._origin + self._prefix
        self.is_local = _is_loopback(url.host or "")
        self._is_tls = url.scheme == "https"
        #: Whether a credential is safe from onlookers on the way.
        self.is_private = self._is_tls or self.is_local
        self._configuration = Configuration(
            host=self.server,
            verify_ssl=not self.trust.insecure,
            tls_server_name=target.cluster.get("tls-server-name") if self._is_tls else None,
            connection_pool_maxsize=_POOL_SIZE,
            proxy="",
            no_proxy="",
        )
        self._configuration.keep_alive = True
        is_direct = is_exempt(url.host or "", url.port or (443 if self._is_tls else 80), _variable(environ, "no_proxy"))
        if "proxy-url" in target.cluster:
            self._use_proxy(target.cluster["proxy-url"])
        elif not (self.is_local or is_direct) and (proxy := _variable(environ, f"{url.scheme}_proxy")):
            self._use_proxy(proxy)
        self._lock = threading.Lock()
        self._pools: dict[KeyPair | None, tuple[urllib3.PoolManager, urllib3.HTTPConnectionPool]] = {}

    def _use_proxy(self, text: str) -> None:
        url = _parse(text, "http", ("http", "https", "socks5", "socks5h"), "proxy URL")
        if url.scheme in ("socks5", "socks5h"):
            url = url._replace(scheme="socks5h")  # As in Go, the proxy resolves names.
        elif url.auth:
            self._configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=unquote(url.auth))
            url = url._replace(auth=None)
        self._configuration.proxy = url.url

    def open(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: Mapping[str, str],
        pair: KeyPair | None,
        timeout: urllib3.Timeout,
        *,
        stream: bool,
    ) -> urllib3.BaseHTTPResponse:
        """One attempt. A redirect is not followed, as the credentials would go along."""
        manager, pool = self._pools.get(pair) or self._new_pool(pair)
        # The pool sends a path as it is, where the manager resolves a name such as "..".
        # But a proxy that does not tunnel needs the whole URL.
        opener, base = (manager, self.server) if manager.proxy else (pool, self._prefix)
        return opener.urlopen(
            method,
            base + path,
            body=body,
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=not stream,
        )

    def _new_pool(self, pair: KeyPair | None) -> tuple[urllib3.PoolManager, urllib3.HTTPConnectionPool]:
        """A connection keeps the certificate that it was opened with, so each certificate has a pool."""
        with self._lock:
            if pair not in self._pools:
                manager = RESTClientObject(self._configuration).pool_manager
                if self._is_tls:
                    # Otherwise each connection builds a context, and parses every certificate again.
                    manager.connection_pool_kw["ssl_context"] = self.trust.context(pair)
                self._pools[pair] = manager, manager.connection_from_url(self._origin)
                if self.trust.insecure:
                    urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            return self._pools[pair]

    def close(self) -> None:
        with self._lock:
            for _, pool in self._pools.values():
                pool.close()


def _server_url(target: Target) -> Url:
    if "server" not in target.cluster:
        raise error("The kubeconfig's cluster has no server", f'Add one to the cluster of context "{target.context}".')
    secured = target.user or any(key.startswith(("certificate-authority", "insecure")) for key in target.cluster)
    return _parse(target.cluster["server"], "https" if secured else "http", ("https", "http"), "server address")


def _parse(text: str, usual_scheme: str, schemes: tuple[str, ...], what: str) -> Url:
    try:
        url = parse_url(text.strip() if "://" in text else f"{usual_scheme}://{text.strip()}")
    except LocationParseError:
        url = Url()
    if url.scheme not in schemes or not url.host:
        # The text may hold a password, so it is not quoted.
        raise error(f"Invalid {what}", f"It must be SCHEME://HOST[:PORT], with one of: {', '.join(schemes)}.")
    return url


def _variable(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name.upper()) or environ.get(name, "")


def is_exempt(host: str, port: int, no_proxy: str) -> bool:
    """Go's rules for NO_PROXY, which kubectl follows. The Python client has others."""
    host = host.strip("[]").lower()
    for entry in filter(None, (each.strip().lower() for each in no_proxy.split(","))):
        with_port = re.fullmatch(r"\[(.*)\]:(\d+)|([^:]*):(\d+)", entry)
        name, its_port = filter(None, with_port.groups()) if with_port and entry[0] != ":" else (entry, port)
        try:
            matches = ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False)
        except ValueError:
            name = name.removeprefix("*") if name.startswith("*.") else name
            matches = name == "*" or f".{host}".endswith(name if name.startswith(".") else f".{name}")
            matches &= name != f".{host}"
        if matches and int(its_port) == port:
            return True
    return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
