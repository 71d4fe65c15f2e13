"""What a migration needs of an earlier state's place, and the mark that it leaves there."""

import gzip
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hclk8s.state.backends.place import Lock, Shelf
from hclk8s.state.document.checks import Damage, expect_fields, read_json, write_json
from hclk8s.state.locking.holder import Holder, LockInfo, this_run

FORMAT = "hclk8s-state"


class Contents(NamedTuple):
    """A state as it is stored. The saved version and the batches may be sealed."""

    #: The JSON that names the version which the journal continues, if there is a journal.
    header: bytes
    saved: bytes
    #: The journal's batches, each after the header that says in which format it is.
    batches: Sequence[tuple[bytes, bytes]]


class Mark(NamedTuple):
    """It stands in the place of a migrated state. Earlier releases take it for a later format, and stop."""

    #: The documents that the state went into.
    moved_to: Sequence[str]
    #: The keys that were left in the backup for another stack.
    left: Sequence[str] = ()

    def dump(self) -> bytes:
        return write_json({"format": FORMAT, "version": 3} | self._asdict())


def mark_in(head: bytes) -> Mark | None:
    with suppress(Damage):
        if b'"moved_to"' in head[:64]:
            data = expect_fields(read_json(head), {"moved_to": list, "left": list})
            return Mark(data["moved_to"], data["left"])
    return None


class Site(ABC):
    """Methods raise whatever the vendor's SDK does, as a `Place`'s do."""

    description: str
    lock: Lock
    shelf: Shelf | None = None
    #: The document takes this very place.
    is_the_place = False
    #: Why two stacks may have used it, if they may.
    sharing = ""

    @abstractmethod
    def head(self) -> bytes | None:
        """What stands where a mark would, in one request. None if there is no state, or no right to look for one."""

    @abstractmethod
    def contents(self) -> Contents:
        """Raises `Damage`."""

    @abstractmethod
    def keep_backup(self, content: bytes) -> None: ...

    def backup(self) -> bytes:
        """Only a site that stacks may have shared is asked for it."""
        return b""

    @abstractmethod
    def retire(self, mark: bytes) -> None:
        """Put the mark in the state's place, and then remove the journal."""


def unpacked(packed: bytes) -> bytes:
    try:
        return gzip.decompress(packed)
    except (OSError, EOFError, zlib.error):
        raise Damage("its content does not decompress") from None


def holder_to_json(ours: LockInfo) -> dict[str, Any]:
    return {"id": ours.id, "operation": "a migration", "who": ours.who, "process": 0, "since": ours.created}


def holder_from_json(data: Any, renewal: str, stamp: Any = None) -> Holder:
    """A run of an earlier release renews its lock too, so it gets an ID of the sort that can lapse."""
    named = {name: str(each) for name, each in data.items()} if isinstance(data, dict) else {}
    info = LockInfo(*(named.get(name, "") for name in ("id", "operation", "who", "since")))
    return Holder(info if info.is_ours else info._replace(id=this_run("").id), info.id, renewal, stamp)
