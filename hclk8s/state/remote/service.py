"""The small interface behind each shared backend: named objects, with conditional writes."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from hclk8s.config.fetching.web import without_secrets
from hclk8s.hcl.diagnostics import Diagnostic, DiagnosticError, error

T = TypeVar("T")
#: In place of a version: the object must not exist, or it may be in any state.
ABSENT, ANY_VERSION = "", "*"
CONNECT_SECONDS, READ_SECONDS, ATTEMPTS = 10, 20, 3
PARALLEL_REQUESTS = 16
#: Arguments whose names have one of these are kept out of messages.
_SECRET_WORDS = ("token", "secret", "password", "access_key", "customer_key", "encryption_key", "credentials", "_pem")


class Stored(NamedTuple):
    content: bytes
    version: str


class Refused(Exception):
    """The service cannot do what was asked. The message is a cause that users may see."""


class RequestFailed(DiagnosticError):
    """The backend is set up, and a request to it has failed."""


class Service(ABC):
    """A backend's server. Methods raise whatever the vendor's SDK does, so call them inside `failing_to`."""

    type: str
    #: Names the place of Terraform's state, and so tells one backend from another. It holds no secret.
    description: str
    #: What the names of our objects begin with. Terraform takes nothing there for a workspace.
    root = ""
    keeps_history = True
    #: Whether the server may accept a conditional write without checking the condition.
    may_ignore_conditions = True
    #: What users should know before they rely on the lock.
    caveat = ""

    def __init__(self, arguments: Mapping[str, Any], folder: Path, environ: Mapping[str, str]) -> None:
        """`arguments` include those that variables gave. This makes no request."""
        self.arguments, self.folder, self.environ = arguments, folder, environ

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
    def terraform_name(self, workspace: str) -> str: ...

    @abstractmethod
    def terraform_workspaces(self) -> list[str]: ...

    @abstractmethod
    def terraform_lock(self, workspace: str) -> bytes | None:
        """Terraform's lock info, which may be empty. None if it holds no lock."""

    def terraform_state(self, workspace: str) -> bytes:
        stored = self.get(self.terraform_name(workspace))
        return stored.content if stored else b""

    def locate_ours(self) -> bool:
        """For another folder's state, of which only the backend's arguments are known: whether ours can be found."""
        return True

    def delete_all(self, names: Sequence[str]) -> None:
        in_parallel(self.delete, names)

    def evict(self) -> None:  # noqa: B027
        """The lease's holder is dead or is being forced out, so end whatever else it holds on the server."""

    def let_go(self) -> None:  # noqa: B027
        """This run has finished writing."""

    def close(self) -> None:  # noqa: B027
        """Close connections. A later request opens them again."""

    def write(self, name: str, content: bytes, expected: str) -> str | None:
        """As `put`. An SDK repeats a request whose reply was lost, and then conflicts with its own write."""
        if version := self.put(name, content, expected):
            return version
        found = self.get(name)
        return found.version if found and found.content == content else None

    def required(self, *names: str) -> list[str]:
        if missing := [name for name in names if not self.arguments.get(name)]:
            raise error(
                f"The {self.type} backend needs {' and '.join(missing)}",
                f'Set that in the block, or run "hclk8s init -backend-config={missing[0]}=VALUE". '
                "To keep the state of hclk8s elsewhere, set HCLK8S_BACKEND.",
            )
        return [self.arguments[name] for name in names]

    def path_or_text(self, name: str) -> str:
        """For an argument that may be the content itself or a file that has it."""
        text = self.arguments[name]
        with suppress(OSError):
            return (self.folder / Path(text).expanduser()).read_text("utf-8-sig")
        return str(text)

    @contextmanager
    def failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except DiagnosticError:
            raise
        except ModuleNotFoundError:
            extra = self.type.removesuffix("rm")
            detail = f"Its library is an extra. Install it with:\n  pip install 'hclk8s[{extra}]'"
            raise error(f"The {self.type} backend is not installed", detail) from None
        except Exception as failure:  # The SDKs, and the libraries under them, share no base class.
            detail = f'Backend "{self.type}", {self.description}: {self._cause(failure)}.'
            raise RequestFailed(Diagnostic(f"Cannot {action} the state", detail)) from None

    def _cause(self, failure: Exception) -> str:
        text = str(failure)
        for name, value in self.arguments.items():
            if isinstance(value, str) and len(value) > 3 and any(word in name for word in _SECRET_WORDS):
                text = text.replace(value, "(sensitive value)")
        lines = (line.strip() for line in without_secrets(text).splitlines())
        return " ".join(filter(None, lines))[:600].rstrip(".") or type(failure).__name__


def in_parallel(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(work, items))


def terraform_holder(lock_info: bytes) -> str:
    """As the end of a sentence that says that the state is locked."""
    try:
        return " by {Who}, for {Operation}, since {Created}, with ID {ID}".format_map(json.loads(lock_info))
    except (ValueError, LookupError, TypeError):
        return ""
