"""The http backend. Its server keeps one document, and has no conditional write."""

import base64
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson
from requests import Response

from hclk8s.base.http import Client, Tls, basic_login
from hclk8s.config.fetching.web import without_secrets
from hclk8s.hcl.diagnostics import error
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Lock, Place, Renewal, Stored
from hclk8s.state.backends.service import ATTEMPTS, CONNECT_SECONDS, READ_SECONDS, Refused, Service
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder, this_run

_GITLAB = re.compile(r".*/api/v4/projects/[^/]+/terraform/state/[^/]+")
_HELD = (409, 423)
_REPEATED_SERIAL = 422


class Http(Service):
    type = "http"

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        (self.address,) = self.required("address")
        self.description = without_secrets(self.address)
        #: GitLab refuses a write or an unlock under any ID but the holder's. Another server may not.
        self.is_gitlab = bool(_GITLAB.fullmatch(urlsplit(self.address).path))
        self.client = _client_for(arguments)

    def place(self, workspace: str) -> Place:
        if workspace != "default":
            raise error("The http backend has no workspaces", f'So there can be none named "{workspace}".')
        return _Document(self)

    def workspaces(self) -> list[str]:
        return []

    def fetch(self) -> Stored:
        reply = self.send("GET", self.address, 200, 204, 404)
        content = reply.content if reply.status_code == 200 else b""
        return Stored(content, _version_of(content))

    def send(self, method: str, url: str, *allowed: int, body: bytes | None = None) -> Response:
        """Raise unless the status is one of those allowed."""
        headers = {}
        if body is not None:
            digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
            headers = {"Content-Type": "application/json", "Content-MD5": digest}
        return self.client.send(method, url, *allowed, body=body, headers=headers)

    def close(self) -> None:
        self.client.close()


def _client_for(given: Mapping[str, Any]) -> Client:
    credentials = {name: str(value) for name, value in given.get("headers", {}).items()}
    if bool(given.get("client_certificate_pem")) != bool(given.get("client_private_key_pem")):
        raise error("Invalid backend arguments", "client_certificate_pem and client_private_key_pem go together.")
    if user := given.get("username"):
        if "authorization" in map(str.lower, credentials):
            raise error("Conflicting backend arguments", "The http backend takes username or an Authorization header.")
        credentials |= basic_login(user, given.get("password") or "")
    return Client(
        credentials,
        timeout=(CONNECT_SECONDS, READ_SECONDS),
        tls=Tls(
            authority_pem=given.get("client_ca_certificate_pem"),
            verifies=not given.get("skip_cert_verification"),
            certificate_pem=given.get("client_certificate_pem"),
            key_pem=given.get("client_private_key_pem"),
        ),
        retries=int(given.get("retry_max", ATTEMPTS - 1)),
        pauses=(float(given.get("retry_wait_min", 1)), float(given.get("retry_wait_max", 30))),
    )


def _version_of(content: bytes) -> str:
    """The lineage and the serial, since a server may give a document back in another layout than it was sent in."""
    with suppress(ValueError, LookupError, TypeError):
        document = orjson.loads(content)
        return f"{document['lineage']}/{document['serial']}"
    return hashlib.sha256(content).hexdigest() if content else ABSENT


class _ServerLock(Lock):
    """The server tells who holds the lock only to one who tries to take it. A holder's stamp is that answer."""

    renewal = Renewal.IN_DOCUMENT

    def __init__(self, service: Http) -> None:
        self._service, self._given = service, service.arguments
        #: From `acquire` until `release`, even if the lock is lost, so that the server can then refuse our writes.
        self.ours: LockInfo | None = None

    def acquire(self, ours: LockInfo) -> Holder | None:
        other = self._try(ours)
        if other and other.lock_id == ours.id:  # Either a reply was lost, or the server echoes what it is sent.
            other = self._look()
            if other is None:
                other = self._try(ours)
            elif other.lock_id == ours.id:
                other = None
        if other is None:
            self.ours = ours
        return other and self._with_renewal(other)

    def renew(self, ours: LockInfo) -> bool:
        if self.ours is None or not self._given.get("unlock_address"):
            return self.ours is not None
        found = self._look()
        return found is not None and found.lock_id in (self.ours.id, "")  # Some servers name no holder.

    def release(self, ours: LockInfo) -> None:
        try:
            if self.ours and (self._service.is_gitlab or self.renew(ours)):
                self._unlock(self.ours.dump())
        finally:
            self.ours = None

    def holder(self) -> Holder | None:
        found = self._look()
        return found and self._with_renewal(found)

    def force(self, holder: Holder) -> None:
        if (found := self._look()) and found.lock_id == holder.lock_id:
            self._unlock(found.stamp)

    def _try(self, info: LockInfo) -> Holder | None:
        address, method = self._given["lock_address"], self._given.get("lock_method") or "LOCK"
        reply = self._service.send(method, address, 200, *_HELD, body=info.dump())
        if reply.status_code == 200:
            return None
        found = load_holder(reply.content, reply.content)
        # GitLab fills in what it does not keep from our own request.
        return found._replace(info=found.info._replace(operation="")) if self._service.is_gitlab else found

    def _look(self) -> Holder | None:
        """Try under a new ID, which is nobody's, and give the lock back at once if it was free."""
        if not self._given.get("unlock_address"):
            raise Refused("it has no unlock_address")
        found = self._try(visitor := this_run("look"))
        if found and found.lock_id != visitor.id:
            return found
        # Our own ID comes back from a server that echoes it, and after a lost reply. Another try tells which.
        if found and (again := self._try(second := this_run("look"))) and again.lock_id == second.id:
            return load_holder(b"", b"{}")
        self._unlock(second.dump() if found and again is None else visitor.dump())
        return None

    def _unlock(self, lock_info: bytes) -> None:
        if address := self._given.get("unlock_address"):
            method = self._given.get("unlock_method") or "UNLOCK"
            self._service.send(method, address, 200, 204, 404, *_HELD, body=lock_info)

    def _with_renewal(self, holder: Holder) -> Holder:
        return holder._replace(renewal=self._service.fetch().version) if holder.info.is_ours else holder


class _NoLock(Lock):
    renewal = Renewal.NEEDLESS
    caveat = "This backend has no lock_address, so two runs at once are not kept apart."
    ours = None

    def acquire(self, ours: LockInfo) -> None:
        return None

    def renew(self, ours: LockInfo) -> bool:
        return True

    def release(self, ours: LockInfo) -> None:
        return None

    def holder(self) -> None:
        return None

    def force(self, holder: Holder) -> None:
        return None


class _Document(Place):
    lock: _ServerLock | _NoLock

    def __init__(self, service: Http) -> None:
        self._service, self.description = service, service.description
        self.lock = _ServerLock(service) if service.arguments.get("lock_address") else _NoLock()
        #: The version that was last read or written, and the lock that we had then.
        self._seen: tuple[str, LockInfo | None] = (ABSENT, None)

    def get(self) -> Stored:
        ours, found = self.lock.ours, self._service.fetch()
        self._seen = found.version, ours
        return found

    def put(self, content: bytes, expected: str) -> str | None:
        ours, service = self.lock.ours, self._service
        is_guarded = service.is_gitlab and ours and self._seen == (expected, ours)
        if expected != ANY_VERSION and not is_guarded and (found := self.get()).version != expected:
            return found.version if found.content == content else None
        address, method = urlsplit(service.address), service.arguments.get("update_method") or "POST"
        if ours:
            query = [*parse_qsl(address.query, keep_blank_values=True), ("ID", ours.id)]
            address = address._replace(query=urlencode(query))
        reply = service.send(method, address.geturl(), 200, 201, 204, _REPEATED_SERIAL, *_HELD, body=content)
        if reply.status_code in (_REPEATED_SERIAL, *_HELD) and (found := self.get()).content != content:
            if expected not in (ANY_VERSION, found.version):
                return None
            cause = ", as it does unless the lock is ours" if reply.status_code in _HELD else ""
            raise Refused(f"the server answered {method} with {reply.status_code}{cause}")
        self._seen = _version_of(content), ours
        return self._seen[0]

    def delete(self) -> None:
        if self._service.is_gitlab and self.lock.ours:  # It says that it has deleted a locked state, and keeps it.
            self.lock.release(self.lock.ours)
        self._service.send("DELETE", self._service.address, 200, 204, 404)
