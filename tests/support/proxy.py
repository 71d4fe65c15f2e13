"""A proxy on loopback, in front of a sandbox's API server, that records requests and injects faults.

with FaultProxy(sandbox, folder) as proxy:
    proxy.inject(Respond(429, retry_after=1), method="PATCH", path="/configmaps/", times=2)
    ...  # use proxy.kubeconfig
    assert len(proxy.writes) == 3
"""

import http.client
import json
import re
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from hclk8s.sandbox.credentials import Credential
from hclk8s.sandbox.ports import LOOPBACK, url_of
from tests.support.clusters import copy_kubeconfig, unique_name

_HOP_HEADERS = {"connection", "content-length", "host", "keep-alive", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: http.client.HTTPMessage
    body: bytes
    status: int | None = None  # None until there is an answer
    response_bytes: int = 0

    @property
    def is_write(self):
        return self.method != "GET" and "dryRun" not in self.query

    @property
    def is_watch(self):
        return self.query.get("watch", "").lower() in ("1", "true")


@dataclass(frozen=True)
class Respond:
    """Answer without asking the server: with `body`, or else a Status such as the server would send."""

    status: int
    retry_after: int | None = None
    reason: str = ""
    body: bytes | None = None


@dataclass(frozen=True)
class Reset:
    """Reset the connection; the server never sees the request."""


@dataclass(frozen=True)
class LoseReply:
    """Let the server carry the request out, then reset the connection."""


@dataclass(frozen=True)
class Hang:
    """Say nothing for so long, or until the proxy is cleared or closed; then reset the connection."""

    seconds: float | None = None


@dataclass(frozen=True)
class Before:
    """Call `hook(request)`, then go on to the next rule or the server. What it raises fails the test."""

    hook: Callable


@dataclass
class Rule:
    fault: object
    method: str | None
    path: str
    when: Callable | None
    skip: int
    times: int | None
    matches: int = 0
    hits: int = 0

    def takes(self, request, target):
        if self.method not in (None, request.method) or not re.search(self.path, target):
            return False
        if self.when and not self.when(request):
            return False
        self.matches += 1
        if self.matches <= self.skip or self.hits == self.times:
            return False
        self.hits += 1
        return True


class FaultProxy:
    """It shows the sandbox's own certificate and passes tokens on, so clients differ only in their port."""

    def __init__(self, sandbox, folder, latency=0.0):
        self.latency = latency  # seconds added to every request
        self.requests = []
        self._folder = folder
        self._upstream_port = urlsplit(sandbox.server).port
        self._trust = ssl.create_default_context(cafile=sandbox.credential(Credential.CA))
        self._identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._identity.load_cert_chain(sandbox.credential(Credential.API_SERVER))
        self._rules = []
        self._hook_errors = []
        self._sockets = set()
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._server = _Server((LOOPBACK, 0), _Handler)
        self._server.proxy = self
        self.server = url_of(self._server.server_port)
        self.kubeconfig = self.kubeconfig_for(sandbox.kubeconfig)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def kubeconfig_for(self, kubeconfig):
        """A kubeconfig for the same account that goes through the proxy."""
        return copy_kubeconfig(kubeconfig, self._folder / unique_name("proxied"), server=self.server)

    def inject(self, fault, *, method=None, path="", when=None, skip=0, times=1):
        """Add a rule, whose `hits` counts its uses.

        `path` is a regular expression, searched for in path and query; `when(request)` narrows it.
        The first `skip` matches pass. With `times=None` the rule never runs out.
        """
        rule = Rule(fault, method, path, when, skip, times)
        self._rules.append(rule)
        return rule

    @property
    def writes(self):
        """The requests that may change something, which dry runs do not."""
        return [request for request in self.requests if request.is_write]

    @property
    def response_bytes(self):
        return sum(request.response_bytes for request in self.requests)

    def clear(self):
        """Forget rules and requests, and end hangs."""
        self._rules, self.requests = [], []
        released, self._released = self._released, threading.Event()
        released.set()

    def drop_connections(self):
        """Break every open connection, watches included."""
        for each in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(each, socket.SHUT_RDWR)  # beneath TLS, which another thread is using

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._released.set()
        self.drop_connections()
        if self._hook_errors:
            raise self._hook_errors[0]

    def _fault_for(self, request, target):
        self.requests.append(request)
        for rule in list(self._rules):
            with self._lock:
                if not rule.takes(request, target):
                    continue
            if not isinstance(rule.fault, Before):
                return rule.fault
            try:
                rule.fault.hook(request)
            except Exception as problem:
                self._hook_errors.append(problem)
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        # The inherited one also looks up the host's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def finish_request(self, connection, address):
        # Either side may hang up at any moment, and the other is then hung up on.
        with (
            suppress(OSError, http.client.HTTPException),
            self.proxy._identity.wrap_socket(connection, server_side=True) as secured,
        ):
            super().finish_request(secured, address)


class _Handler(BaseHTTPRequestHandler):
    """One client connection, with a connection of its own to the server."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.proxy = self.server.proxy
        self.upstream = http.client.HTTPSConnection(LOOPBACK, self.proxy._upstream_port, context=self.proxy._trust)
        self.sockets = {self.connection}
        self.proxy._sockets |= self.sockets
        try:
            super().handle()
        finally:
            self.proxy._sockets -= self.sockets
            self.upstream.close()

    def log_message(self, *_):
        pass

    def exchange(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        released = self.proxy._released
        fault = self.proxy._fault_for(request, self.path)
        time.sleep(self.proxy.latency)
        match fault:
            case None:
                self.relay(request, self.forward(request))
            case Respond():
                self.respond(request, fault)
            case Reset():
                self.reset()
            case LoseReply():
                self.forward(request).read()
                self.reset()
            case Hang(seconds):
                released.wait(seconds)
                self.reset()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = exchange

    def forward(self, request):
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _HOP_HEADERS}
        self.upstream.request(request.method, self.path, request.body or None, headers)
        self.sockets.add(self.upstream.sock)
        self.proxy._sockets.add(self.upstream.sock)
        response = self.upstream.getresponse()
        request.status = response.status
        return response

    def relay(self, request, response):
        headers = [(name, value) for name, value in response.getheaders() if name.lower() not in _HOP_HEADERS]
        if not request.is_watch:
            self.send_whole(request, headers, response.read())
            return
        self.send_head(response.status, [*headers, ("Transfer-Encoding", "chunked")])
        while chunk := response.read1():
            request.response_bytes += len(chunk)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        response.close()
        self.wfile.write(b"0\r\n\r\n")

    def respond(self, request, fault):
        request.status = fault.status
        status = {
            "apiVersion": "v1",
            "kind": "Status",
            "status": "Failure",
            "code": fault.status,
            "reason": fault.reason or HTTPStatus(fault.status).phrase.replace(" ", ""),
            "message": "injected by the proxy",
        }
        headers = [("Content-Type", "application/json" if fault.body is None else "text/plain")]
        if fault.retry_after is not None:
            headers.append(("Retry-After", fault.retry_after))
        self.send_whole(request, headers, json.dumps(status).encode() if fault.body is None else fault.body)

    def send_whole(self, request, headers, body):
        request.response_bytes = len(body)
        self.send_head(request.status, [*headers, ("Content-Length", len(body))])
        self.wfile.write(body)

    def send_head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
