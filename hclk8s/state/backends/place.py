"""What a backend gives the store for one workspace: Terraform's document, its lock, and room for a history.

Methods raise whatever the vendor's SDK does, so call them inside the service's `failing_to`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol

from hclk8s.state.locking.holder import Holder, LockInfo

#: In place of a version: the object must not exist, or it may be in any state.
ABSENT, ANY_VERSION = "", "*"


class Stored(NamedTuple):
    """Empty content is no state. Some backends keep an empty object all the same, and that has a version."""

    content: bytes = b""
    version: str = ABSENT


class Renewal(Enum):
    """How a holder shows that it is alive."""

    NEEDLESS = auto()  # The lock ends with its process or its connection.
    IN_LOCK = auto()  # `Lock.renew` rewrites the lock info.
    IN_DOCUMENT = auto()  # The lock info cannot be rewritten, so the store writes the document with a higher serial.


class Lock(ABC):
    """Terraform's own lock on one workspace. One object serves one holder at a time."""

    renewal = Renewal.IN_LOCK
    #: Set by `acquire` if the lock keeps out less than users expect. They are told.
    caveat = ""

    @abstractmethod
    def acquire(self, ours: LockInfo) -> Holder | None:
        """Try once. Return None if the lock is now ours, also where an earlier attempt's reply was lost."""

    @abstractmethod
    def renew(self, ours: LockInfo) -> bool:
        """Return whether the lock is still ours. One that was forced open is not taken again."""

    @abstractmethod
    def release(self, ours: LockInfo) -> None:
        """End the lock if it is still ours, and leave anyone else's."""

    @abstractmethod
    def holder(self) -> Holder | None:
        """Who holds the lock, if anyone does."""

    @abstractmethod
    def force(self, holder: Holder) -> None:
        """End that holder's lock, even if it has been renewed since it was seen. Leave a later holder's."""

    def take_over(self, ours: LockInfo, lapsed: Holder) -> Holder | None:
        """As `acquire`, from a holder that has stopped renewing. Override it where that can be one guarded write."""
        self.force(lapsed)
        return self.acquire(ours)


class Shelf(Protocol):
    """Where a history's entries lie, by name."""

    def names(self) -> list[str]: ...

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, content: bytes) -> None: ...

    def delete(self, names: Sequence[str]) -> None: ...


class Place(ABC):
    #: For messages. It holds no secret.
    description: str
    lock: Lock
    #: None if the backend has no room for a history.
    shelf: Shelf | None = None
    #: Whether Terraform may read the document.
    is_shared = True

    @abstractmethod
    def get(self) -> Stored:
        """The document as it is stored. It is empty only if the server says that it, and not its bucket, is missing."""

    @abstractmethod
    def put(self, content: bytes, expected: str) -> str | None:
        """Store the document durably. Return its new version, or None if it is not at the expected one.

        It also works with no lock, for `-lock=false`. A write whose reply was lost and that was repeated is a success.
        """

    @abstractmethod
    def delete(self) -> None:
        """Remove the workspace. The caller holds the lock, and releases it afterwards."""

    def keep_backup(self, content: Callable[[], bytes]) -> None:  # noqa: B027
        """Called before a run's first write. `content` gives the state that is about to be replaced."""

    @property
    def is_emptied(self) -> bool:
        """Whether something has left an empty document, and not just removed it."""
        return False

    def is_at(self, path: Path) -> bool:
        """Whether the document is that very file."""
        return False

    def advice_on_damage(self) -> str:
        return ""
