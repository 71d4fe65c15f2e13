"""A lease and a history, kept as objects of a `Service`."""

import json
import uuid
from collections.abc import Sequence

from hclk8s.state.backends.holder import Holder, load_holder
from hclk8s.state.backends.lease import Tenancy
from hclk8s.state.remote.service import (
    ABSENT,
    ANY_VERSION,
    Service,
    in_parallel,
)


class ObjectSlot:
    def __init__(self, service: Service, name: str) -> None:
        self._service, self.name = service, name
        self._content = b""

    def read(self) -> Tenancy:
        with self._service.failing_to("lock"):
            if (stored := self._service.get(self.name)) is None:
                return Tenancy(stamp=ABSENT)
        try:
            data = json.loads(stored.content)
            holder = load_holder(json.dumps(data["holder"]).encode())
            return Tenancy(holder.id if holder else "", holder, data["renewal"], int(data["term"]), stored.version)
        except (ValueError, LookupError, TypeError):  # Nobody renews a damaged lease, so it lapses.
            return Tenancy("unknown", None, stored.version, 0, stored.version)

    def write(self, seen: Tenancy, holder: Holder | None, term: int) -> Tenancy | None:
        # A version may be a digest of the content, so no two writes may be alike.
        renewal, holder_id = uuid.uuid4().hex, holder.id if holder else ""
        self._content = json.dumps({"holder": holder and holder._asdict(), "renewal": renewal, "term": term}).encode()
        with self._service.failing_to("lock"):
            version = self._service.put(self.name, self._content, seen.stamp)
        return Tenancy(holder_id, holder, renewal, term, version) if version else None

    def evict(self) -> None:
        with self._service.failing_to("lock"):
            self._service.evict()

    def ignores_conditions(self) -> bool:
        """Write what we have just written, on two conditions that are false."""
        return any(in_parallel(lambda expected: self._service.put(self.name, self._content, expected), (ABSENT, "1")))


class ServiceShelf:
    def __init__(self, service: Service, prefix: str) -> None:
        self._service, self._prefix = service, prefix

    def names(self) -> list[str]:
        with self._service.failing_to("read"):
            return [name.removeprefix(self._prefix) for name in self._service.names(self._prefix)]

    def get(self, name: str) -> bytes | None:
        with self._service.failing_to("read"):
            stored = self._service.get(self._prefix + name)
        return stored.content if stored else None

    def put(self, name: str, content: bytes) -> None:
        with self._service.failing_to("write"):
            self._service.put(self._prefix + name, content, ANY_VERSION)

    def delete(self, names: Sequence[str]) -> None:
        with self._service.failing_to("write"):
            self._service.delete_all([self._prefix + name for name in names])
