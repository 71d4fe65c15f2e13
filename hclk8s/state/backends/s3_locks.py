"""The s3 backend's lock file: alone, together with DynamoDB's lock, and where the block names no lock."""

from collections.abc import Callable
from typing import Protocol

from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError
from hclk8s.state.backends.place import ABSENT, Lock, Stored
from hclk8s.state.backends.record_lock import RecordLock
from hclk8s.state.backends.service import side_by_side
from hclk8s.state.locking.holder import Holder, LockInfo, load_holder

#: The lock info's text in a file that its holder had no right to delete.
_RELEASED = "hclk8s has released this lock"


class Bucket(Protocol):
    """What a lock file needs of the service."""

    @property
    def is_aws(self) -> bool: ...

    def get(self, name: str) -> Stored | None: ...

    def put(self, name: str, content: bytes, expected: str, tags: str) -> str | None: ...

    def delete_version(self, name: str, expected: str) -> bool: ...

    def is_denied(self, failure: Exception) -> bool: ...


class ConditionsIgnored(DiagnosticError):
    def __init__(self, path: str) -> None:
        detail = (
            f"So a lock file cannot keep two runs from writing s3://{path} at once. "
            "If you make sure of that yourself, run with -lock=false."
        )
        super().__init__(Diagnostic("The store ignores conditional writes", detail))


class FileLock(RecordLock):
    """MinIO ignores If-Match on a missing object and on a delete. So except on AWS, the file is read before either."""

    def __init__(self, service: Bucket, name: str, path: str, *, is_only_lock: bool) -> None:
        self._service, self.name, self._path, self._is_only_lock = service, name, path, is_only_lock
        #: The version of the file when it was last seen to be nobody's.
        self._vacant = ABSENT

    def holder(self) -> Holder | None:
        self._vacant = ABSENT
        try:
            stored = self._service.get(self.name)
        except Exception as failure:
            if self._service.is_denied(failure):  # That is S3's word for a missing file, to one who may not list.
                return None
            raise
        if stored is None:
            return None
        if (found := load_holder(*stored)).info.info == _RELEASED:
            self._vacant = stored.version
            return None
        return found

    def _take(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        """Where all rests on this lock, any store but AWS is sent the write again, which it must refuse."""
        taken = self._write(ours, over)
        if taken and self._is_only_lock and not self._service.is_aws and (again := self._write(ours, over)):
            self._discard(again.info, again.stamp)
            raise ConditionsIgnored(self._path)
        return taken

    def renew(self, ours: LockInfo) -> bool:
        self._held = self._held and self._checked(self._held)
        return super().renew(ours)

    def _write(self, ours: LockInfo, over: Holder | None) -> Holder | None:
        content = ours.dump(self._path)
        version = self._service.put(self.name, content, over.stamp if over else self._vacant, "lock_tags")
        return load_holder(content, version) if version else None

    def _remove(self, holder: Holder) -> bool:
        latest = self._checked(holder)
        return latest is None or self._discard(latest.info, latest.stamp)

    def _checked(self, seen: Holder) -> Holder | None:
        return seen if self._service.is_aws else self._latest(seen)

    def _discard(self, info: LockInfo, version: str) -> bool:
        try:
            return self._service.delete_version(self.name, version)
        except Exception as failure:
            if not (self._service.is_denied(failure) and info.is_ours):
                raise
        # Many policies allow writing and not deleting. Our next run must not have to wait for the lock to lapse.
        released = info._replace(info=_RELEASED).dump(self._path)
        return self._service.put(self.name, released, version, "lock_tags") is not None


class LockPair(Lock):
    """Two locks, taken in Terraform's order. A run that was killed may have left either one without the other."""

    def __init__(self, first: Lock, second: Lock) -> None:
        self._first, self._second = first, second
        self._is_waiting = False

    def acquire(self, ours: LockInfo) -> Holder | None:
        # While it waits for the second, a run must not keep taking the first: others would take it for the holder.
        if self._is_waiting and (found := self.holder()) and found.info.id != ours.id:
            return found
        return self._claim(ours, lambda part: part.acquire(ours))

    def take_over(self, ours: LockInfo, lapsed: Holder) -> Holder | None:
        def claim(part: Lock) -> Holder | None:
            found = part.acquire(ours)
            if found is None or found.info.id != lapsed.info.id:
                return found
            # The lapse was seen in the first lock that it had. Its part of the second may be a renewal ahead or behind.
            if part is self._first and found.renewal != lapsed.renewal:
                return found
            return part.take_over(ours, found)

        return self._claim(ours, claim)

    def _claim(self, ours: LockInfo, claim: Callable[[Lock], Holder | None]) -> Holder | None:
        self._is_waiting = True
        if other := claim(self._first):
            return other
        try:
            other = claim(self._second)
            self._is_waiting = other is not None
        finally:
            if self._is_waiting:
                self._first.release(ours)
        return other

    def renew(self, ours: LockInfo) -> bool:
        return all(side_by_side(lambda: self._first.renew(ours), lambda: self._second.renew(ours)))

    def release(self, ours: LockInfo) -> None:
        side_by_side(lambda: self._first.release(ours), lambda: self._second.release(ours))

    def holder(self) -> Holder | None:
        return self._first.holder() or self._second.holder()

    def force(self, holder: Holder) -> None:
        for part in (self._first, self._second):
            if (found := part.holder()) and found.info.id == holder.info.id:
                part.force(found)


class UnnamedLock(Lock):
    """Terraform takes no lock here. Our own runs keep each other out with the lock file, if they can."""

    def __init__(self, service: Bucket, file: FileLock) -> None:
        self._service, self._file = service, file

    def acquire(self, ours: LockInfo) -> Holder | None:
        return self._if_possible(lambda: self._file.acquire(ours))

    def take_over(self, ours: LockInfo, lapsed: Holder) -> Holder | None:
        return self._if_possible(lambda: self._file.take_over(ours, lapsed))

    def _if_possible(self, claim: Callable[[], Holder | None]) -> Holder | None:
        self.caveat = ""
        try:
            return claim()
        except ConditionsIgnored:
            cause = "the store ignores conditional writes"
        except Exception as failure:
            if not self._service.is_denied(failure):
                raise
            cause = f"this account may not write {self._file.name}"
        self.caveat = f"The backend names no lock, and {cause}, so two runs at once are not kept apart."
        return None

    def renew(self, ours: LockInfo) -> bool:
        return bool(self.caveat) or self._file.renew(ours)

    def release(self, ours: LockInfo) -> None:
        self._file.release(ours)

    def holder(self) -> Holder | None:
        return self._file.holder()

    def force(self, holder: Holder) -> None:
        self._file.force(holder)
