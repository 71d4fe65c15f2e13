"""The objects of an earlier state on an http server: all in one document, at a second address."""

import base64
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from hclk8s.state.backends.http import Http
from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Stored
from hclk8s.state.backends.record_lock import Unsettled
from hclk8s.state.backends.service import Refused
from hclk8s.state.legacy.sites.objects import ObjectSite
from hclk8s.state.locking.holder import this_run

_VARIABLE = "HCLK8S_HTTP_ADDRESS"
_FORMAT = "hclk8s-objects"
#: GitLab answers 422 for a name that was deleted.
_NOTHING_THERE = (204, 404, 422)


def http_site(service: Http, environ: Mapping[str, str] | None) -> ObjectSite | None:
    """`environ` is None for another folder's state, whose reader was told to give the second address itself."""
    first, given = urlsplit(service.address), environ or {}
    if environ is None and (not service.is_gitlab or first.path.endswith("-hclk8s")):
        site = ObjectSite(_SecondAddress(service, is_named=False), "default/", service.description)
        site.is_the_place = True
        return site
    derived = first._replace(path=f"{first.path}-hclk8s").geturl() if service.is_gitlab else ""
    if (address := given.get(_VARIABLE) or derived) in ("", service.address):
        return None
    addresses = {"address": address}
    for name in ("lock_address", "unlock_address"):
        url = service.arguments.get(name) or ""
        beside = address + url.removeprefix(service.address) if url.startswith(service.address) else ""
        addresses[name] = given.get(f"HCLK8S_HTTP_{name.upper()}") or beside
    second = Http({**service.arguments, **addresses}, service.folder, given)
    second.client = service.client
    sharing = "" if address == derived else f"All folders that ran under the same {_VARIABLE} used that one."
    return ObjectSite(_SecondAddress(second, is_named=address != derived), "default/", second.description, sharing)


class _SecondAddress:
    """The server has no conditional write, so a writer takes its lock on the document and compares versions itself."""

    def __init__(self, service: Http, *, is_named: bool) -> None:
        self._service, self._place, self._turn = service, service.place("default"), threading.Lock()
        self._is_named = is_named

    def _objects(self) -> dict[str, Any]:
        denials = () if self._is_named else (401, 403)
        reply = self._service.send("GET", self._service.address, 200, *_NOTHING_THERE, *denials)
        return dict(self._document(reply.content if reply.status_code == 200 else b"")["objects"])

    def _document(self, content: bytes) -> dict[str, Any]:
        with suppress(ValueError, LookupError, TypeError):
            if (document := json.loads(content))["format"] == _FORMAT:
                return dict(document)
        # A name that we derived may be another stack's own.
        if content and (self._is_named or _FORMAT.encode() in content[:64]):
            raise Refused(f"what is at {self._service.description} is damaged, or is not a state of an earlier hclk8s")
        return {"objects": {}}

    def get(self, name: str) -> Stored | None:
        found = self._objects().get(name)
        return Stored(base64.b64decode(found["content"]), found["version"]) if found else None

    def names(self, prefix: str) -> list[str]:
        return [name for name in self._objects() if name.startswith(prefix)]

    def put(self, name: str, content: bytes, expected: str) -> str | None:
        entry = {"version": (version := uuid.uuid4().hex), "content": base64.b64encode(content).decode()}

        def changed(objects: dict[str, Any]) -> dict[str, Any] | None:
            is_expected = expected in (ANY_VERSION, objects.get(name, {}).get("version", ABSENT))
            return objects | {name: entry} if is_expected else None

        return version if self._change(changed) else None

    def delete(self, name: str) -> None:
        self._change(lambda objects: {key: each for key, each in objects.items() if key != name})

    def is_denied(self, failure: Exception) -> bool:
        return False

    def _change(self, changed: Callable[[dict[str, Any]], dict[str, Any] | None]) -> bool:
        with self._turn, self._locked():
            document = self._document((stored := self._place.get()).content)
            if (objects := changed(document["objects"])) is None:
                return False
            document |= {"serial": document["serial"] + 1, "objects": objects}
            if self._place.put(json.dumps(document).encode(), stored.version) is None:
                raise Refused(f"something else is writing {self._service.description}")
            return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """We write only where the lease is free, lapsed or ours. A lock that then stays is a dead run's."""
        lock, ours = self._place.lock, this_run("migration")
        if holder := lock.acquire(ours):
            before = self._place.get()
            time.sleep(1)
            if self._place.get() == before:
                lock.force(holder)
            if lock.acquire(ours):
                raise Unsettled
        try:
            yield
        finally:
            lock.release(ours)
