"""An earlier state as named objects, which is how every shared backend but a cluster held it.

In a workspace's folder, `state` is a line of manifest and then the saved state. Beside it are `journal/` and `lease`.
"""

import json
import uuid
from contextlib import suppress
from typing import Protocol

from hclk8s.state.backends.place import ABSENT, ANY_VERSION, Shelf, Stored
from hclk8s.state.backends.record_lock import RACES, RecordLock
from hclk8s.state.backends.service import in_parallel
from hclk8s.state.document.checks import Damage, expect_fields, read_json, write_json
from hclk8s.state.legacy.sites.site import Contents, Site, holder_from_json, holder_to_json, unpacked
from hclk8s.state.locking.holder import Holder, LockInfo
from hclk8s.state.locking.lease import TERM_SECONDS


class Objects(Protocol):
    """As an `ObjectService`."""

    def get(self, name: str) -> Stored | None: ...

    def put(self, name: str, content: bytes, expected: str) -> str | None: ...

    def delete(self, name: str) -> None: ...

    def names(self, prefix: str) -> list[str]: ...

    def is_denied(self, failure: Exception) -> bool: ...


def object_workspaces(objects: Objects, root: str) -> set[str]:
    try:
        parts = [name.removeprefix(root).partition("/") for name in objects.names(root)]
    except Exception as failure:
        if objects.is_denied(failure):
            return set()
        raise
    return {workspace for workspace, _, rest in parts if rest == "state"}


class ObjectSite(Site):
    def __init__(
        self, objects: Objects, folder: str, description: str, sharing: str = "", shelf: Shelf | None = None
    ) -> None:
        self._objects, self._folder = objects, folder
        self.description, self.shelf, self.sharing = description, shelf, sharing
        self.lock = _LeaseObject(objects, f"{folder}lease")

    def _get(self, name: str) -> bytes | None:
        stored = self._objects.get(self._folder + name)
        return stored.content if stored else None

    def head(self) -> bytes | None:
        try:
            return self._get("state")
        except Exception as failure:
            if self._objects.is_denied(failure):
                return None
            raise

    def contents(self) -> Contents:
        """Unless we hold the lease, a save may come between the reads."""
        for _ in range(RACES):
            header, _, payload = (head := self._get("state") or b"").partition(b"\n")
            if "generation" not in (manifest := expect_fields(read_json(header), {})):
                return Contents(header, b"", [])
            prefix = f"journal/{manifest.get('serial')}-{manifest['generation']}-"
            count = len(self._objects.names(self._folder + prefix))
            batches = in_parallel(self._get, [f"{prefix}{number}" for number in range(count)])
            if None not in batches and self._get("state") == head:
                journal = [(header, unpacked(each.partition(b"\n")[2])) for each in batches if each is not None]
                return Contents(header, unpacked(payload), journal)
        raise Damage("a part of its journal is missing, or it keeps changing")

    def keep_backup(self, content: bytes) -> None:
        self._put("backup", content)

    def backup(self) -> bytes:
        return self._get("backup") or b""

    def retire(self, mark: bytes) -> None:
        self._put("state", mark)
        in_parallel(self._objects.delete, self._objects.names(f"{self._folder}journal/"))

    def _put(self, name: str, content: bytes) -> None:
        self._objects.put(self._folder + name, content, ANY_VERSION)


class _LeaseObject(RecordLock):
    """A holder's stamp is the object's version. The object stays when nobody holds it."""

    def __init__(self, objects: Objects, name: str) -> None:
        self._objects, self._name = objects, name

    def holder(self) -> Holder | None:
        return _holder_of(self._objects.get(self._name))

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        if over:
            return _holder_of(self._set(ours, over.stamp))
        found = self._objects.get(self._name)
        return None if _holder_of(found) else _holder_of(self._set(ours, found.version if found else ABSENT))

    def _remove(self, holder: Holder) -> bool:
        return self._set(None, holder.stamp) is not None

    def _set(self, holder: LockInfo | None, expected: str) -> Stored | None:
        # A version may be a digest of the content, so no two writes may be alike.
        lease = {"holder": holder and holder_to_json(holder), "renewal": uuid.uuid4().hex, "term": TERM_SECONDS}
        version = self._objects.put(self._name, content := write_json(lease), expected)
        return Stored(content, version) if version else None


def _holder_of(lease: Stored | None) -> Holder | None:
    holder: object = {}  # Nobody renews a damaged lease, so it lapses.
    with suppress(ValueError, LookupError, TypeError):
        holder = lease and json.loads(lease.content)["holder"]
    return holder_from_json(holder, lease.version, lease.version) if lease and holder is not None else None
