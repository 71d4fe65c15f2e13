"""What the backends in object stores have in common: named objects, with conditional writes."""

from abc import abstractmethod
from collections.abc import Sequence

from hclk8s.state.backends.place import ANY_VERSION, Lock, Place, Stored
from hclk8s.state.backends.service import Service, in_parallel


class ObjectService(Service):
    @abstractmethod
    def get(self, name: str) -> Stored | None:
        """None only if the server says that this object, and not its bucket, is missing."""

    @abstractmethod
    def put(self, name: str, content: bytes, expected: str) -> str | None:
        """The new version, or None if the object is not at the expected one."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """It is no error if the object is missing."""

    @abstractmethod
    def names(self, prefix: str) -> list[str]: ...

    @abstractmethod
    def is_denied(self, failure: Exception) -> bool:
        """Whether the exception means only that the right is lacking, and not that the credentials are wrong."""


class ObjectShelf:
    def __init__(self, service: ObjectService, prefix: str) -> None:
        self._service, self._prefix = service, prefix

    def names(self) -> list[str]:
        return [name.removeprefix(self._prefix) for name in self._service.names(self._prefix)]

    def get(self, name: str) -> bytes | None:
        stored = self._service.get(self._prefix + name)
        return stored.content if stored else None

    def put(self, name: str, content: bytes) -> None:
        self._service.put(self._prefix + name, content, ANY_VERSION)

    def delete(self, names: Sequence[str]) -> None:
        in_parallel(self._service.delete, [self._prefix + name for name in names])


class ObjectPlace(Place):
    """A document that is one object."""

    def __init__(self, service: ObjectService, name: str, lock: Lock, history: str, description: str) -> None:
        self._service, self._name = service, name
        self.lock, self.shelf, self.description = lock, ObjectShelf(service, history), description

    def get(self) -> Stored:
        return self._service.get(self._name) or Stored()

    def put(self, content: bytes, expected: str) -> str | None:
        if version := self._service.put(self._name, content, expected):
            return version
        # An SDK repeats a request whose reply was lost, and then conflicts with its own write.
        found = self._service.get(self._name)
        return found.version if found and found.content == content else None

    def delete(self) -> None:
        self._service.delete(self._name)
