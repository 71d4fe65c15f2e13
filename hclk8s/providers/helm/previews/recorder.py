"""A stand-in for the cluster, on loopback, against which the plugin's apply changes nothing.

It passes reads on, with our credentials, and lets no write through. Helm stores its record of a revision before it
runs any hook or writes any object. The recorder keeps that record and refuses it, so Helm stops there.
"""

import base64
import re
import secrets
import socketserver
import threading
from collections.abc import Collection
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlencode

import orjson
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from msgspec import Struct, field

from hclk8s.cluster.client import Cluster
from hclk8s.cluster.errors import ApiError
from hclk8s.cluster.request import JSON
from hclk8s.hcl.diagnostics import DiagnosticError
from hclk8s.mapping.objects import ApiObject
from hclk8s.providers.helm.installed.coming_kinds import with_kinds

_DISCOVERY = re.compile(r"/version|/openapi/.*|/api(/[^/]+)?|/apis(/[^/]+){0,2}")
_STORAGE = re.compile(r"/api/v1/namespaces/(?P<namespace>[^/]+)/(?P<plural>secrets|configmaps)(/[^/]+)?")
_RECORD_NAME = b"sh.helm.release.v1."
_PROTOBUF_OPENING = b"k8s\0"


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes


class Recording(Struct):
    """What one preview is to see otherwise than it is, and what Helm then tried to write."""

    #: The paths of the objects, and the namespace and name of the release, that will be gone by then.
    gone: Collection[str] = ()
    gone_release: tuple[str, str] | None = None
    #: The definitions that will have been created by then.
    coming: Collection[ApiObject] = ()
    #: Stop an install of `gone_release` before it renders, which it begins by asking for the server's version.
    stops_early: bool = False
    has_sought_release: bool = False
    was_stopped: bool = False
    #: What Helm creates before it renders: the chart's `crds/`, and the namespace.
    created: list[ApiObject] = field(default_factory=list)
    #: The `release` of Helm's record, as Helm encodes it.
    record: bytes | None = None


class Upstream:
    """The real cluster. While it `is_at_rest`, its API is the same for every preview, and so is asked about once."""

    def __init__(self, cluster: Cluster, *, is_at_rest: bool) -> None:
        self._cluster, self._is_at_rest = cluster, is_at_rest
        self._discovered: dict[tuple[str, str], Reply] = {}

    def read(self, target: str) -> Reply:
        """As JSON, whatever was asked for, so that the redactor learns the Secrets that a chart looks up."""
        return self._get(target, JSON)

    def discover(self, target: str, accept: str) -> Reply:
        if not (self._is_at_rest and (target, accept) in self._discovered):
            self._discovered[target, accept] = self._get(target, accept)
        return self._discovered[target, accept]

    def _get(self, target: str, accept: str) -> Reply:
        try:
            return Reply(HTTPStatus.OK, *self._cluster.relay(target, accept))
        except ApiError as refusal:
            return _status(refusal.status, refusal.reason, refusal.message)
        except DiagnosticError as failure:
            return _status(HTTPStatus.BAD_GATEWAY, "", str(failure))


class Recorder(socketserver.ThreadingTCPServer):
    """It serves one preview at a time, the one in `recording`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream: Upstream) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._upstream, self.recording = upstream, Recording()
        # No other local user may read through it. The Go client sends a bearer token only over TLS, so it is a path.
        self._token = f"/{secrets.token_hex(16)}"
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self._token}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """The plugin hung up, or meets the failure as a broken connection and reports it."""

    def answer(self, method: str, target: str, accept: str, body: bytes) -> Reply:
        token, target = target[: len(self._token)], target[len(self._token) :]
        if not (secrets.compare_digest(token.encode(), self._token.encode()) and target.startswith("/")):
            return _status(HTTPStatus.UNAUTHORIZED, "Unauthorized", "Unauthorized")
        path, _, query = target.partition("?")
        if method != "GET":
            return self._write(method, path, body)
        if path == "/version" and self.recording.stops_early and self.recording.has_sought_release:
            self.recording.was_stopped = True
            return _REFUSED
        if _DISCOVERY.fullmatch(path):
            return self._discover(path, target, accept)
        return self._read(path, parse_qs(query))

    def _discover(self, path: str, target: str, accept: str) -> Reply:
        reply = self._upstream.discover(target, accept)
        definitions = [*self.recording.coming, *self.recording.created]
        if not (definitions and path.startswith("/apis") and reply.status in (HTTPStatus.OK, HTTPStatus.NOT_FOUND)):
            return reply
        served = orjson.loads(reply.body) if reply.status == HTTPStatus.OK else None
        if (document := with_kinds(path, served, definitions)) is None:
            return reply
        return Reply(HTTPStatus.OK, reply.content_type, orjson.dumps(document))

    def _read(self, path: str, query: dict[str, list[str]]) -> Reply:
        recording, storage = self.recording, _STORAGE.fullmatch(path)
        if "watch" in query:
            return _REFUSED
        if unquote(path) in recording.gone:
            return _status(HTTPStatus.NOT_FOUND, "NotFound", "It will have been deleted")
        if storage and recording.gone_release and storage["namespace"] == recording.gone_release[0]:
            labels = ",".join(query.get("labelSelector", ())).split(",")
            if {"owner=helm", f"name={recording.gone_release[1]}"} <= set(labels):
                query["labelSelector"] = ["owner=helm,owner!=helm"]
                recording.has_sought_release = True
        return self._upstream.read(f"{path}?{urlencode(query, doseq=True)}" if query else path)

    def _write(self, method: str, path: str, body: bytes) -> Reply:
        storage, is_protobuf = _STORAGE.fullmatch(path), body.startswith(_PROTOBUF_OPENING)
        if storage and _RECORD_NAME in body:
            if method == "PUT":  # An install with `replace` first marks the earlier revision as superseded.
                return Reply(HTTPStatus.OK, "application/vnd.kubernetes.protobuf" if is_protobuf else JSON, body)
            if method == "POST":
                self.recording.record = _release_in(body, is_secret=storage["plural"] == "secrets")
        elif method == "POST" and not is_protobuf:
            self.recording.created.append(orjson.loads(body))
            return _status(HTTPStatus.CONFLICT, "AlreadyExists", "A preview takes it to exist")
        return _REFUSED


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Recorder

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(self.command, self.path, self.headers.get("Accept", JSON), body)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_: object) -> None:
        """The cluster's own transport logs what is passed on."""


def _status(code: int, reason: str, message: str) -> Reply:
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return Reply(code, JSON, orjson.dumps(status | {"code": int(code), "reason": reason, "message": message}))


_REFUSED = _status(HTTPStatus.FORBIDDEN, "Forbidden", "A preview changes nothing")


def _release_in(body: bytes, *, is_secret: bool) -> bytes:
    """Version 3 of the plugin sends protobuf: an envelope whose field 2 is the object, whose field 2 is its data."""
    if body.startswith(_PROTOBUF_OPENING):
        (api_object,) = _fields(body.removeprefix(_PROTOBUF_OPENING), 2)
        return next(_fields(each, 2)[0] for each in _fields(api_object, 2) if _fields(each, 1) == [b"release"])
    encoded: str = orjson.loads(body)["data"]["release"]
    return base64.b64decode(encoded) if is_secret else encoded.encode()


def _fields(message: bytes, number: int) -> list[bytes]:
    fields = UnknownFieldSet(Empty.FromString(message))
    return [fields[index].data for index in range(len(fields)) if fields[index].field_number == number]
