"""Who holds a lock, in the form in which Terraform and hclk8s tell each other."""

import getpass
import json
import os
import platform
import uuid
from typing import Any, NamedTuple

from hclk8s.base.times import current_time
from hclk8s.version import OPENTOFU_VERSION, VERSION

#: Our lock IDs end in "hclk8s", in hexadecimal. The ID is the only part of a lock that every server gives back.
_OUR_ENDING = b"hclk8s".hex()


class LockInfo(NamedTuple):
    """What a run says of itself in a lock."""

    id: str
    operation: str = ""
    who: str = ""
    created: str = ""
    #: Terraform shows this text and does not read it. In a lock of ours it changes with each renewal.
    info: str = ""

    @property
    def is_ours(self) -> bool:
        """Whether a run of hclk8s made it, and so renews it for as long as it lives."""
        return self.id.endswith(_OUR_ENDING)

    def renewed(self, count: int) -> "LockInfo":
        return self._replace(info=f"hclk8s {VERSION}, process {os.getpid()}, renewal {count}")

    def dump(self, path: str = "") -> bytes:
        """GitLab wants exactly these seven fields."""
        named = {"ID": self.id, "Operation": self.operation, "Info": self.info, "Who": self.who}
        return json.dumps(named | {"Version": OPENTOFU_VERSION, "Created": self.created, "Path": path}).encode()

    def __str__(self) -> str:
        operation = self.operation.removeprefix("OperationType").lower()
        parts = (self.who or "another run", operation and f"for {operation}", self.created and f"since {self.created}")
        return ", ".join(filter(None, parts))


class Holder(NamedTuple):
    """Someone's lock, as it was seen."""

    info: LockInfo
    #: What `force-unlock` takes. It is the info's ID, unless the backend names locks otherwise.
    lock_id: str
    #: Changes whenever the holder renews the lock.
    renewal: str
    #: What the backend needs, to end this lock and no later one.
    stamp: Any = None


def this_run(operation: str) -> LockInfo:
    lock_id = str(uuid.uuid4())[: -len(_OUR_ENDING)] + _OUR_ENDING
    return LockInfo(lock_id, operation, this_user(), current_time()).renewed(0)


def this_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        user = "unknown"
    return f"{user}@{platform.node()}"


def load_holder(content: bytes, stamp: Any = None) -> Holder:
    """Read lock info. If it is damaged, the lock is still held, by someone who is not known."""
    try:
        data = dict(json.loads(content))
    except (ValueError, TypeError):
        data = {}
    info = LockInfo(*(str(data.get(name) or "") for name in ("ID", "Operation", "Who", "Created", "Info")))
    return Holder(info, info.id, info.info, stamp)
