"""A lock that is a record of lock info, which is written and removed on the condition that it is as it was seen."""

from abc import abstractmethod

from hclk8s.state.backends.place import Lock
from hclk8s.state.backends.service import Refused
from hclk8s.state.locking.holder import Holder, LockInfo

#: How often a write is tried that loses a race, or meets the same write whose reply was lost.
RACES = 5


class Unsettled(Refused):
    def __init__(self) -> None:
        super().__init__("the server keeps refusing to change the lock, or does not show who holds it")


class RecordLock(Lock):
    _held: Holder | None = None

    @abstractmethod
    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        """Replace that record, or make one where there is none. Return the new one, or None if the condition fails."""

    @abstractmethod
    def _remove(self, holder: Holder) -> bool:
        """Return False if the record is no longer as it was seen."""

    def _take(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        """As `_write`, for the write that makes the lock ours."""
        return self._write(ours, over)

    def acquire(self, ours: LockInfo) -> Holder | None:
        return self._claim(ours, None)

    def take_over(self, ours: LockInfo, lapsed: Holder) -> Holder | None:
        return self._claim(ours, lapsed)

    def _claim(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        for _ in range(RACES):
            if found := self._take(ours, over) or self.holder():
                if found.info.id != ours.id:
                    return found
                self._held = found
                return None
            over = None
        raise Unsettled

    def renew(self, ours: LockInfo) -> bool:
        for _ in range(RACES):
            if self._held is None:
                return False
            if written := self._write(ours, self._held):
                self._held = written
                return True
            self._held = self._latest(self._held)
        raise Unsettled

    def release(self, ours: LockInfo) -> None:
        held, self._held = self._held, None
        if held:
            self.force(held)

    def force(self, holder: Holder) -> None:
        seen: Holder | None = holder
        for _ in range(RACES):
            if seen is None or self._remove(seen):
                return
            seen = self._latest(seen)
        raise Unsettled

    def _latest(self, seen: Holder) -> Holder | None:
        """That holder's record as it is now, if the lock is still theirs."""
        found = self.holder()
        return found if found and found.info.id == seen.info.id else None
