"""Stand-ins for the backends that have no packaged server: Google's storage, GitLab's states and HCP Terraform."""

import base64
import email.message
import hashlib
import itertools
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import google_crc32c
import urllib3


def handler_of(answer):
    """`answer` takes a method, path, query, headers and body, and gives a status, a body and perhaps headers.

    If it gives None, the connection is closed with no reply.
    """
    turn = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def handle(self):
            with suppress(ConnectionError):  # A client that ends need not say goodbye.
                super().handle()

        def serve(self):
            url, body = urlsplit(self.path), b""
            while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
                body += self.rfile.read(size + 2)[:-2]
            body += self.rfile.read(int(self.headers["Content-Length"] or 0))
            if self.headers["Transfer-Encoding"]:
                self.rfile.readline()
            with turn:
                reply = answer(self.command, url.path, dict(parse_qsl(url.query, True)), self.headers, body)
            if reply is None:
                self.close_connection = True
                return
            status, content, *more = reply
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {
                "Content-Length": len(content),
                "Content-Type": "application/json",
                **dict(*more),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_LOCK = do_UNLOCK = serve

    return Handler


class Request(NamedTuple):
    method: str
    #: The path and the query, unquoted.
    target: str
    headers: email.message.Message
    body: bytes


class Relay:
    """It records requests and passes them on. `interfere` gets each, with a function that does so, and replies."""

    def __init__(self, upstream, certificate=None):
        self.upstream, self.requests, self.interfere = upstream, [], lambda request, forward: forward()
        self._pool = urllib3.connection_from_url(upstream, **({"ca_certs": certificate} if certificate else {}))

    def __call__(self, method, path, query, headers, body):
        target = f"{path}?{urlencode(query, quote_via=quote)}".rstrip("?")

        def forward():
            passed = {name: value for name, value in headers.items() if name not in ("Transfer-Encoding", "Expect")}
            reply = self._pool.urlopen(method, target, body or None, passed, retries=False, assert_same_host=False)
            kept = {name if name.startswith("x-") else name.title(): value for name, value in reply.headers.items()}
            dropped = ("Transfer-Encoding", "Content-Encoding", "Connection", "Date", "Server")
            return reply.status, reply.data, {name: value for name, value in kept.items() if name not in dropped}

        self.requests.append(Request(method, unquote(target), headers, body))
        return self.interfere(self.requests[-1], forward)


class GoogleStorage:
    """It has one bucket, named "states"."""

    def __init__(self):
        self.objects, self._generations = {}, itertools.count(1000)
        self._metagenerations = {}

    def __call__(self, method, path, query, headers, body):
        found = re.fullmatch(r"(?:/upload|/download)?/storage/v1/b/states/o(?:/(.+))?|/states/(.+)", path)
        if headers["Authorization"] != "Bearer made-up" or not found:
            return (
                self._refusal(401, "Invalid Credentials")
                if found
                else self._refusal(404, "The specified bucket does not exist")
            )
        name = unquote(found[1] or found[2] or "")
        if method == "POST":
            message = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body[:400])
            about, content = (
                part.partition(b"\r\n\r\n")[2][:-2] for part in body.split(b"--" + message.get_boundary().encode())[1:3]
            )
            name = json.loads(about)["name"]
        elif not name:
            prefix, delimiter = query.get("prefix", ""), query.get("delimiter") or "\0"
            names = [
                each
                for each in sorted(self.objects)
                if each.startswith(prefix) and delimiter not in each[len(prefix) :]
            ]
            return 200, {"items": list(map(self._about, names))}
        if query.get("ifGenerationMatch") not in (None, str(self.objects.get(name, [0])[0])):
            return self._refusal(412, "Precondition Failed")
        if query.get("ifMetagenerationMatch") not in (None, str(self._metagenerations.get(name))):
            return self._refusal(412, "Precondition Failed")
        if method == "POST":
            self.objects[name], self._metagenerations[name] = (next(self._generations), content), 1
        elif name not in self.objects or query.get("generation") not in (None, str(self.objects[name][0])):
            return self._refusal(404, "No such object")
        elif method == "PATCH":
            self._metagenerations[name] += 1
        elif method == "DELETE":
            del self.objects[name]
            return 204, b""
        elif found[2] or query.get("alt") == "media":
            return 200, self.objects[name][1], {"X-Goog-Generation": self.objects[name][0]}
        return 200, self._about(name)

    def _about(self, name):
        generation, content = self.objects[name]
        sums = {"crc32c": google_crc32c.Checksum(content).digest(), "md5Hash": hashlib.md5(content).digest()}
        about = {"bucket": "states", "name": name, "generation": str(generation), "size": str(len(content))}
        about["metageneration"] = str(self._metagenerations[name])
        return about | {name: base64.b64encode(each).decode() for name, each in sums.items()}

    @staticmethod
    def _refusal(status, message):
        return status, {"error": {"code": status, "message": message}}


class GitLab:
    """With `is_strict` off, it is a plain server, which checks neither the serial nor the lock's ID on a write."""

    def __init__(self, *, is_strict=True):
        self.is_strict, self.versions, self.locks = is_strict, {}, {}

    def __call__(self, method, path, query, headers, body):
        if headers["Authorization"] != "Basic " + base64.b64encode(b"ci:made-up").decode():
            return 401, {}
        name, versions = path.removesuffix("/lock"), self.versions.setdefault(path.removesuffix("/lock"), {})
        if path != name:
            return self._locking(method, name, json.loads(body or b"{}"))
        if method == "DELETE":
            if not (self.is_strict and name in self.locks):
                versions.clear()
            return 200, {}
        if method == "GET":
            return (200, versions[max(versions)]) if versions else (404, {})
        serial = json.loads(body)["serial"] if self.is_strict else len(versions)
        if self.is_strict and query.get("ID") != self.locks.get(name, {}).get("ID"):
            return 409, {}
        if serial in versions:
            return 422, {}
        versions[serial] = body
        return 200, {}

    def _locking(self, method, name, info):
        held = self.locks.get(name)
        if held and (method == "POST" or info.get("ID", held["ID"]) != held["ID"]):  # With no ID, it is forced.
            return 409, info | {key: held[key] for key in ("ID", "Created", "Who")} if self.is_strict else held
        self.locks.pop(name, None)
        if method == "POST":
            assert info.keys() == {"ID", "Operation", "Info", "Who", "Version", "Created", "Path"}
            self.locks[name] = info
        return 200, {}


def terraform_cloud(states, variables=()):
    """`states` has the content of each workspace of the organization "shop". All have the same variables."""

    def answer(method, path, query, headers, body):
        if headers["Authorization"] != "Bearer made-up":
            return 401, {}
        pages = {"/api/organizations/shop/workspaces": {"data": [{"attributes": {"name": name}} for name in states]}}
        for name, content in states.items():
            pages[f"/api/organizations/shop/workspaces/{name}"] = {"data": {"id": f"ws-{name}"}}
            pages[f"/api/workspaces/ws-{name}/current-state-version"] = {
                "data": {"id": f"sv-{name}", "attributes": {"hosted-state-download-url": f"/files/{name}"}}
            }
            pages[f"/files/{name}"] = content
            pages[f"/api/workspaces/ws-{name}/vars"] = {
                "data": [{"attributes": {"category": "terraform", **each}} for each in variables]
            }
        return (200, pages[path]) if path in pages else (404, {})

    return answer
