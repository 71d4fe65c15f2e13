"""The http backend. Its server keeps one document at an address, so all our objects are in one, at a second address.

The server has no conditional write. A writer takes the server's lock on our document, and compares versions itself.
"""

import base64
import json
import re
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from hclk8s.config.fetching.web import without_secrets
from hclk8s.hcl.diagnostics import error
from hclk8s.state.locking.holder import this_run
from hclk8s.state.locking.lease import TERM_SECONDS
from hclk8s.state.backends.http_client import HttpClient
from hclk8s.state.backends.service import (
    ABSENT,
    ANY_VERSION,
    Refused,
    Service,
    Stored,
)
from hclk8s.version import VERSION

ADDRESS_VARIABLE = "HCLK8S_HTTP_ADDRESS"
_FORMAT = "hclk8s-objects"
_GITLAB = re.compile(r"/api/v4/projects/[^/]+/terraform/state/[^/]+")
_HELD = (409, 423)


class _Addresses(NamedTuple):
    address: str
    lock_address: str
    unlock_address: str


class Http(Service):
    type = "http"
    keeps_history = may_ignore_conditions = False
    #: How long a lock on the document may stand with nothing written, before it counts as a dead run's.
    patience: float = TERM_SECONDS

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        super().__init__(arguments, folder, environ)
        self.description = without_secrets(self.required("address")[0])
        self._theirs = _Addresses(*(arguments.get(name, "") for name in _Addresses._fields))
        self._is_gitlab = bool(_GITLAB.fullmatch(urlsplit(self._theirs.address).path))
        self._client = HttpClient(arguments, arguments.get("headers", {}))
        self._turn, self._lock_info = threading.RLock(), _lock_info()
        #: The document, while we hold the server's lock on it.
        self._held: dict[str, Any] | None = None
        if not self._theirs.lock_address:
            self.caveat = "This backend has no lock_address, so two runs that start together are not kept apart."

    @cached_property
    def _ours(self) -> _Addresses:
        theirs = self._theirs
        address = self.environ.get(ADDRESS_VARIABLE, "")
        if self._is_gitlab and not address:
            address = urlsplit(theirs.address)._replace(path=urlsplit(theirs.address).path + "-hclk8s").geturl()
        found = [address]
        for name, url in zip(_Addresses._fields[1:], theirs[1:], strict=True):
            derived = address + url.removeprefix(theirs.address) if url.startswith(theirs.address) else ""
            found.append(self.environ.get(f"HCLK8S_HTTP_{name.upper()}") or derived)
        for name, ours, url in zip(_Addresses._fields, found, theirs, strict=True):
            if url and ours in ("", url):
                raise error(
                    "The http backend needs a second address",
                    f"hclk8s never writes Terraform's state at {self.description}, and keeps its own beside it. "
                    f"Set HCLK8S_HTTP_{name.upper()} to the {name} of another state on that server.",
                )
        return _Addresses(*found)

    def locate_ours(self) -> bool:
        """Only GitLab has a rule for the second address. Elsewhere, the address that is given may be that one."""
        if is_ours := self._fetch(self._theirs.address).startswith(f'{{"format": "{_FORMAT}"'.encode()):
            self._ours = self._theirs
        return is_ours or self._is_gitlab

    def _fetch(self, address: str) -> bytes:
        reply = self._client.send("GET", address, 200, 204, 404)
        return reply.data if reply.status == 200 else b""

    def _document(self) -> dict[str, Any]:
        if not (content := self._fetch(self._ours.address)):
            return {"format": _FORMAT, "serial": 0, "objects": {}}
        with suppress(ValueError, LookupError, TypeError):
            if (document := json.loads(content))["format"] == _FORMAT:
                return dict(document)
        raise Refused(f"what is at {without_secrets(self._ours.address)} is damaged, or is not a state of hclk8s")

    def get(self, name: str) -> Stored | None:
        found = (self._held or self._document())["objects"].get(name)
        return Stored(base64.b64decode(found["content"]), found["version"]) if found else None

    def names(self, prefix: str) -> list[str]:
        return [name for name in (self._held or self._document())["objects"] if name.startswith(prefix)]

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        entry = {"version": uuid.uuid4().hex, "content": base64.b64encode(content).decode()}
        with self._turn:
            if (document := self._locked_document()) is None:
                return None
            if expected not in (ANY_VERSION, document["objects"].get(name, {}).get("version", ABSENT)):
                self.let_go()
                return None
            return entry["version"] if self._store(document, document["objects"] | {name: entry}) else None

    def delete(self, name: str) -> None:
        self.delete_all([name])

    def delete_all(self, names: Sequence[str]) -> None:
        with self._turn:
            if names and (document := self._locked_document()):
                self._store(document, {name: each for name, each in document["objects"].items() if name not in names})

    def _locked_document(self) -> dict[str, Any] | None:
        """None if another run is writing it."""
        # GitLab refuses a write under a lock that has been ended. Another server may not, so the document must show it.
        if self._held and (self._is_gitlab or self._document() == self._held):
            return self._held
        self._held, serial, since = None, None, time.monotonic()
        while self._lock(self._ours) is not None:
            if (serial := serial or [self._document()["serial"]]) != [self._document()["serial"]]:
                return None
            if time.monotonic() - since > self.patience:
                self.evict()
                since = time.monotonic()
            time.sleep(0.25)
        try:
            self._held = self._document()
        except Exception:
            self._unlock(self._ours, self._lock_info)
            raise
        return self._held

    def _store(self, document: Mapping[str, Any], objects: Mapping[str, Any]) -> bool:
        address, new = self._ours.address, {**document, "serial": document["serial"] + 1, "objects": objects}
        if self._ours.lock_address:
            address += f"{'&' if '?' in address else '?'}ID={json.loads(self._lock_info)['ID']}"
        method, self._held = self.arguments.get("update_method") or "POST", None
        reply = self._client.send(method, address, 200, 201, 204, 422, *_HELD, body=json.dumps(new).encode())
        # GitLab answers a repeated serial with 422, as when the reply to this very write was lost.
        if reply.status == 422 and self._document() != new:
            raise Refused(f"the server answered {method} with 422")
        self._held = None if reply.status in _HELD else new
        return self._held is not None

    def _lock(self, addresses: _Addresses) -> bytes | None:
        """None if the lock is now ours, or else its holder's lock info."""
        if not addresses.lock_address:
            return None
        method = self.arguments.get("lock_method") or "LOCK"
        reply = self._client.send(method, addresses.lock_address, 200, *_HELD, body=self._lock_info)
        return None if reply.status == 200 or json.loads(self._lock_info)["ID"].encode() in reply.data else reply.data

    def _unlock(self, addresses: _Addresses, lock_info: bytes) -> None:
        if addresses.lock_address and addresses.unlock_address:
            method = self.arguments.get("unlock_method") or "UNLOCK"
            self._client.send(method, addresses.unlock_address, 200, 204, 404, *_HELD, body=lock_info)

    def evict(self) -> None:
        with self._turn:
            if (holder := self._lock(self._ours)) is not None:
                self._unlock(self._ours, holder)

    def let_go(self) -> None:
        with self._turn:
            self._held = None
            self._unlock(self._ours, self._lock_info)

    def terraform_name(self, workspace: str) -> str:
        if workspace != "default":
            raise error("The http backend has no workspaces", f'So there can be none named "{workspace}".')
        return ""

    def terraform_state(self, workspace: str) -> bytes:
        self.terraform_name(workspace)
        return self._fetch(self._theirs.address)

    def terraform_workspaces(self) -> list[str]:
        return []

    def terraform_lock(self, workspace: str) -> bytes | None:
        """The protocol tells who holds a lock only to one who tries to take it."""
        if not self._theirs.unlock_address:
            return None
        if (holder := self._lock(self._theirs)) is None:
            self._unlock(self._theirs, self._lock_info)
        return holder

    def close(self) -> None:
        self._client.close()


def _lock_info() -> bytes:
    holder = this_run("hclk8s")
    info = {"ID": holder.id, "Operation": holder.operation, "Info": "", "Who": holder.who, "Version": VERSION}
    return json.dumps(info | {"Created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), "Path": ""}).encode()
